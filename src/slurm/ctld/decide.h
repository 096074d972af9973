// Answers select_p_job_test: can the job ever run, can it run now, and when will it?
#pragma once

#include "slurm/ctld/ledger_sync.h"
#include "slurm/ctld/node_context.h"

namespace ledger::ctld {

// Returns a Slurm code. On success the test's node bitmap holds the chosen nodes.
int decide(LedgerSync& ledger_sync, const compat::JobTest& test, const NodeSuspicion& suspicion,
           time_t now);

// The answer when the plugin cannot tell whether the job fits. slurmctld refuses or holds a job
// that fails the test on an idle cluster, so the job passes that one and no other.
int leave_waiting(const compat::JobTest& test) noexcept;

}  // namespace ledger::ctld
