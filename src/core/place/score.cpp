#include "core/place/score.h"

namespace ledger {

GpuCompany::GpuCompany(const GpuUse& use) {
    if (use.gpus == 0) return;
    const auto gpus = static_cast<double>(use.gpus);
    cpus = std::max(1.0, static_cast<double>(use.cpus) / gpus);
    memory = static_cast<double>(use.memory) / gpus;
}

double stranded_gpus(const Leftover& leftover, const GpuCompany& company) {
    double usable = std::min<double>(leftover.gpus, leftover.cpus / company.cpus);
    if (company.memory > 0) {
        usable = std::min(usable, static_cast<double>(leftover.memory.count) / company.memory);
    }
    return leftover.gpus - usable;
}

uint64_t waste_of(const Leftover& before, const Footprint& footprint, bool node_is_idle,
                  const GpuCompany& company) {
    constexpr double kStepsPerGpu = 8;
    constexpr uint64_t kField = 0xffff;
    constexpr double kNoChange = 0x8000;
    const Leftover after{static_cast<uint32_t>(minus(before.cpus, footprint.cpus)),
                         before.memory - footprint.memory,
                         static_cast<uint32_t>(minus(before.gpus, footprint.gpus))};
    const double stranded =
        before.gpus == 0 ? 0 : stranded_gpus(after, company) - stranded_gpus(before, company);
    uint64_t cost = std::clamp<double>(kNoChange + stranded * kStepsPerGpu + 0.5, 0, kField);
    cost = cost << 1 | (node_is_idle ? 1 : 0);
    cost = cost << 16 | std::min<uint64_t>(after.gpus, kField);
    return cost << 16 | std::min<uint64_t>(after.cpus, kField);
}

}  // namespace ledger
