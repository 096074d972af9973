// The per-node figures that sinfo and scontrol show. On the wire they are exactly cons_tres's,
// so that a command without this plugin can read them.
#pragma once

#include "core/ledger/ledger.h"
#include "slurm/handles.h"

namespace ledger::ctld {

struct NodeInfo {
    uint16_t cpus;
    uint64_t memory;
    char* tres;
    double weighted_tres;
    // Which state of the ledger the figures show.
    uint64_t edition;
    uint64_t generation;
};

// Whether the job runs and all its nodes have booted. It needs only read locks.
bool nodes_are_ready(const job_record_t& job) noexcept;

// Recomputes the nodes that have changed.
void update_node_info(const Ledger& ledger, uint64_t edition);

}  // namespace ledger::ctld
