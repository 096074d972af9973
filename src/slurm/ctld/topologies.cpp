#include "slurm/ctld/topologies.h"

#include <set>

#include "slurm/ctld/read_cluster.h"

namespace ledger::ctld {

void Topologies::mark_stale() {
    for (auto& [id, entry] : topologies_) entry.stale = true;
}

const PartitionTopology& Topologies::of(const part_record_t* partition) {
    Entry& entry = topologies_[compat::topology_id(partition)];
    if (!entry.stale) return entry.used;
    if (const size_t stamp = compat::topology_stamp(partition); entry.stamp != stamp) {
        entry.used = {read_topology(partition), compat::unsupported_topology(partition)};
        entry.stamp = stamp;
    }
    entry.stale = false;
    return entry.used;
}

std::vector<NodeIndex> Topologies::exclusive_elsewhere(const Ledger& ledger,
                                                       const part_record_t* partition) {
    if (ledger.whole_block_jobs() == 0) return {};
    std::set<const Domain*> blocks;
    ledger.for_each_record([&](const Record& record) {
        if (!record.whole_block || record.suspended) return;
        const part_record_t* home = find_part_record(std::string(record.partition).data());
        if (compat::topology_id(home) == compat::topology_id(partition)) return;
        const Topology& topology = of(home).topology;
        if (!strategy_of(topology).has_exclusive_domains()) return;
        for (const Holding& holding : record.allocation.holdings()) {
            const uint32_t block = topology.domain_at(0, holding.node);
            if (block != Topology::kNoDomain) blocks.insert(&topology.domains()[block]);
        }
    });
    std::vector<NodeIndex> nodes;
    for (const Domain* block : blocks)
        nodes.insert(nodes.end(), block->nodes.begin(), block->nodes.end());
    return nodes;
}

}  // namespace ledger::ctld
