// The topology that each partition uses, kept in step with slurmctld's.
#pragma once

#include <map>

#include "core/ledger/ledger.h"
#include "core/model/topology.h"
#include "slurm/handles.h"

namespace ledger::ctld {

struct Network {
    Topology topology{};
    std::optional<compat::Unsupported> unsupported{};
};

class Networks {
public:
    void clear() { networks_.clear(); }
    // Nodes may have moved, so each topology is compared with slurmctld's before its next use.
    void doubt();
    // Without a partition, the cluster's default.
    const Network& of(const part_record_t* partition);
    // The blocks that jobs keep to themselves in topologies other than this partition's.
    std::vector<NodeIndex> claimed_elsewhere(const Ledger& ledger, const part_record_t* partition);

private:
    struct Entry {
        Network network{};
        std::optional<size_t> stamp{};
        bool doubted = true;
    };

    std::map<int, Entry> networks_;
};

}  // namespace ledger::ctld
