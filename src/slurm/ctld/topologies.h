// The topology that each partition uses, kept in step with slurmctld's.
#pragma once

#include <map>

#include "core/ledger/ledger.h"
#include "core/select/strategy.h"
#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

struct PartitionTopology {
    Topology topology{};
    std::optional<compat::Unsupported> unsupported{};
};

class Topologies {
public:
    void clear() { topologies_.clear(); }
    // Nodes may have moved, so each topology is compared with slurmctld's before its next use.
    void mark_stale();
    // Without a partition, the cluster's default.
    const PartitionTopology& of(const part_record_t* partition);
    // The blocks that jobs keep to themselves in topologies other than this partition's.
    std::vector<NodeIndex> exclusive_elsewhere(const Ledger& ledger,
                                               const part_record_t* partition);

private:
    struct Entry {
        PartitionTopology used{};
        std::optional<size_t> stamp{};
        bool stale = true;
    };

    std::map<int, Entry> topologies_;
};

}  // namespace ledger::ctld
