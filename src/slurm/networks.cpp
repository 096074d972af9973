#include "slurm/networks.h"

#include <set>

#include "slurm/read_cluster.h"

namespace ledger::ctld {

void Networks::doubt() {
    for (auto& [id, entry] : networks_) entry.doubted = true;
}

const Network& Networks::of(const part_record_t* partition) {
    Entry& entry = networks_[compat::network_id(partition)];
    if (!entry.doubted) return entry.network;
    if (const size_t stamp = compat::network_stamp(partition); entry.stamp != stamp) {
        entry.network = {read_topology(partition), compat::unsupported_network(partition)};
        entry.stamp = stamp;
    }
    entry.doubted = false;
    return entry.network;
}

std::vector<NodeIndex> Networks::claimed_elsewhere(const Ledger& ledger,
                                                   const part_record_t* partition) {
    if (ledger.whole_block_jobs() == 0) return {};
    std::set<const Domain*> blocks;
    ledger.for_each_record([&](const Record& record) {
        if (!record.whole_block || record.suspended) return;
        const part_record_t* home = find_part_record(std::string(record.partition).data());
        if (compat::network_id(home) == compat::network_id(partition)) return;
        const Topology& topology = of(home).topology;
        if (topology.kind() != Topology::Kind::kBlock) return;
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
