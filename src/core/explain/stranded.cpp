#include "core/explain/stranded.h"

namespace ledger {
namespace {

// A GPU that is cut into shards or MPS shares is in use, although no job holds it.
uint32_t idle_gpus_of(const Ledger& ledger, NodeIndex node) {
    uint64_t shared = 0;
    for (const Tenant& tenant : ledger.tenants(node)) {
        for (const GresHold& hold : tenant.record().allocation.gres(tenant.holding)) {
            const Pool* pool = ledger.cluster().shape(node).find_pool(hold.kind);
            if (pool != nullptr && pool->style == PoolStyle::kShared) shared |= hold.devices;
        }
    }
    return minus(ledger.counters().free_gpus[node], count_bits(shared));
}

uint64_t free_cpus_of(const Ledger& ledger, NodeIndex node) {
    const Shape& shape = ledger.cluster().shape(node);
    const uint32_t kept = shape.hardware().specialized.count();
    return minus(ledger.counters().idle_cores(node), kept) * shape.threads();
}

// How many GPUs `free` is enough for, when `gpus` of them were used with `used`.
uint64_t gpus_served_by(uint64_t free, uint64_t used, uint64_t gpus) {
    if (free == 0) return 0;
    return used == 0 ? kUnlimited : times(free, gpus) / used;
}

bool is_cause(const Tenant& tenant, const Shape& shape, const Stranding& stranding) {
    const auto exceeds_its_gpus = [&](uint64_t held, uint64_t all) {
        return times(held, shape.gpus()) > times(tenant.gpus, all);
    };
    const uint32_t cores = shape.cores() - shape.hardware().specialized.count();
    return (stranding.lacks_cpus && exceeds_its_gpus(tenant.cores, cores)) ||
           (stranding.lacks_memory &&
            exceeds_its_gpus(tenant.memory().count, shape.memory().count));
}

Stranding stranding_of(const Ledger& ledger, NodeIndex node, const GpuUse& usual) {
    Stranding found{.node = node, .idle_gpus = idle_gpus_of(ledger, node)};
    const uint64_t cpus = free_cpus_of(ledger, node);
    const uint64_t memory = ledger.counters().free_memory[node];
    const uint64_t by_cpus = gpus_served_by(cpus, usual.cpus, usual.gpus);
    const uint64_t by_memory = gpus_served_by(memory, usual.memory, usual.gpus);
    found.gpus = minus(found.idle_gpus, std::min(by_cpus, by_memory));
    found.unusable = cpus == 0 || memory == 0;
    found.lacks_cpus = found.unusable ? cpus == 0 : by_cpus < found.idle_gpus;
    found.lacks_memory = found.unusable ? memory == 0 : by_memory < found.idle_gpus;
    for (const Tenant& tenant : ledger.tenants(node)) {
        if (is_cause(tenant, ledger.cluster().shape(node), found)) found.causes.push_back(&tenant);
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
