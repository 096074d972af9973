// Copies the ledger, and the names that go with them, out of slurmctld.
#pragma once

#include "slurm/ctld/ledger_sync.h"

namespace ledger::ctld {

// Needs the configuration, job, node and partition read locks. Leaves the nodes' suspicion at 0.
snapshot::Snapshot read_snapshot(LedgerSync& ledger_sync, time_t now);

}  // namespace ledger::ctld
