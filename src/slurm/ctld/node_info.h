// The per-node figures that sinfo and scontrol show.
#pragma once

#include "core/ledger/ledger.h"
#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

// Whether the job runs and all its nodes have booted. It needs only read locks.
bool nodes_are_ready(const job_record_t& job) noexcept;

class NodeUseReport {
public:
    // Recomputes the nodes that have changed.
    void update(const Ledger& ledger, uint64_t rebuild_count);

private:
    // Which state of the ledger each node's figures show.
    uint64_t rebuild_count_ = 0;
    std::vector<std::optional<uint64_t>> generations_;
};

}  // namespace ledger::ctld
