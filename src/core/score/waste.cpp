#include "core/score/waste.h"

namespace ledger {
namespace {

constexpr size_t kJobsThatShowDemand = 8;

}  // namespace

GpuNeeds::GpuNeeds(const GpuUse& use) {
    if (use.gpus == 0) return;
    const auto gpus = static_cast<double>(use.gpus);
    cpus = std::max(1.0, static_cast<double>(use.cpus) / gpus);
    gpus_per_cpu = 1 / cpus;
    if (use.memory > 0) gpus_per_mebibyte = gpus / static_cast<double>(use.memory);
}

double stranded_gpus(const Leftover& leftover, const GpuNeeds& gpu_needs) {
    double usable = std::min<double>(leftover.gpus, leftover.cpus * gpu_needs.gpus_per_cpu);
    if (gpu_needs.gpus_per_mebibyte > 0) {
        const auto memory = static_cast<double>(leftover.memory.count);
        usable = std::min(usable, memory * gpu_needs.gpus_per_mebibyte);
    }
    return leftover.gpus - usable;
}

WasteScorer::WasteScorer(const Ledger& ledger)
    : gpu_needs_(ledger.gpu_use()),
      gpus_in_demand_(ledger.gpu_use().gpus > 0 || ledger.job_count() < kJobsThatShowDemand) {
    double installed = 0;
    double held = 0;
    for (const auto& [model, stock] : ledger.gpu_totals()) {
        installed += static_cast<double>(stock.installed);
        held += static_cast<double>(stock.held);
    }
    for (const auto& [model, stock] : ledger.gpu_totals()) {
        const auto supply = static_cast<double>(stock.installed);
        if (stock.held_by_name == 0 || stock.installed == 0 || supply == installed) continue;
        const double demand = static_cast<double>(stock.held_by_name) * installed / held;
        scarcities_.push_back({model, std::min(1.0, demand / supply)});
    }
}

double WasteScorer::scarcity_of(GresType model) const {
    for (const Scarcity& scarcity : scarcities_) {
        if (scarcity.model == model) return scarcity.part;
    }
    return 0;
}

uint64_t WasteScorer::lost_gpus(const Leftover& before, const Footprint& footprint,
                                GresType gpu_model) const {
    constexpr double kStepsPerGpu = 8;
    constexpr uint32_t kNoChange = 0x8000;
    if (before.gpus == 0 || (!gpus_in_demand_ && footprint.gpus == 0)) return kNoChange;
    const double lost = stranded_gpus(before.less(footprint), gpu_needs_) -
                        stranded_gpus(before, gpu_needs_) + footprint.gpus * scarcity_of(gpu_model);
    return static_cast<uint64_t>(std::max(0.0, kNoChange + 0.5 + lost * kStepsPerGpu));
}

}  // namespace ledger
