#include "core/explain/stranded.h"

namespace ledger {
namespace {

// A GPU that is cut into shards or MPS shares is in use, although no job holds it.
uint32_t idle_gpus_of(const Ledger& ledger, NodeIndex node) {
    uint64_t shared = 0;
    for (const NodeJob& node_job : ledger.node_jobs(node)) {
        for (const GresHold& hold : node_job.record().allocation.gres(node_job.holding)) {
            const Pool* pool = ledger.cluster().shape(node).find_pool(hold.kind);
            if (pool != nullptr && pool->style == PoolStyle::kShared) shared |= hold.devices;
        }
    }
    return sub_sat(ledger.counters().free_gpus[node], count_bits(shared));
}

uint64_t free_cpus_of(const Ledger& ledger, NodeIndex node) {
    const Shape& shape = ledger.cluster().shape(node);
    const uint32_t kept = shape.hardware().specialized.count();
    return sub_sat(ledger.counters().idle_cores(node), kept) * shape.threads();
}

// How many GPUs `free` is enough for, when `gpus` of them were used with `used`.
uint64_t gpus_served_by(uint64_t free, uint64_t used, uint64_t gpus) {
    if (free == 0) return 0;
    return used == 0 ? kUnlimited : mul_sat(free, gpus) / used;
}

bool is_cause(const NodeJob& node_job, const Shape& shape, const Stranding& stranding) {
    const auto exceeds_its_gpus = [&](uint64_t held, uint64_t all) {
        return mul_sat(held, shape.gpus()) > mul_sat(node_job.gpus, all);
    };
    const uint32_t cores = shape.cores() - shape.hardware().specialized.count();
    return (stranding.lacks_cpus && exceeds_its_gpus(node_job.cores, cores)) ||
           (stranding.lacks_memory &&
            exceeds_its_gpus(node_job.memory().count, shape.memory().count));
}

Stranding stranding_of(const Ledger& ledger, NodeIndex node, const GpuUse& usual) {
    Stranding found{.node = node, .idle_gpus = idle_gpus_of(ledger, node)};
    const uint64_t cpus = free_cpus_of(ledger, node);
    const uint64_t memory = ledger.counters().free_memory[node];
    const uint64_t by_cpus = gpus_served_by(cpus, usual.cpus, usual.gpus);
    const uint64_t by_memory = gpus_served_by(memory, usual.memory, usual.gpus);
    found.gpus = sub_sat(found.idle_gpus, std::min(by_cpus, by_memory));
    found.unusable = cpus == 0 || memory == 0;
    found.lacks_cpus = found.unusable ? cpus == 0 : by_cpus < found.idle_gpus;
    found.lacks_memory = found.unusable ? memory == 0 : by_memory < found.idle_gpus;
    for (const NodeJob& node_job : ledger.node_jobs(node)) {
        if (is_cause(node_job, ledger.cluster().shape(node), found))
            found.causes.push_back(&node_job);
    }
    return found;
}

}  // namespace

std::vector<Stranding> find_stranded(const Ledger& ledger, const NodeSet& nodes,
                                     const GpuUse& usual) {
    std::vector<Stranding> all;
    nodes.for_each([&](NodeIndex node) {
        // A node that is merely smaller than the usual job has stranded nothing.
        Stranding found = stranding_of(ledger, node, usual);
        if (found.gpus > 0 && !found.causes.empty()) all.push_back(std::move(found));
    });
    return all;
}

}  // namespace ledger
