// Keeps slurmctld's own GRES accounts, which steps and scontrol read. Decisions never do.
#pragma once

#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

void enter_gres(job_record_t& job);
// These two return false if Slurm could not take all of it back, which leaves its counts wrong.
[[nodiscard]] bool leave_gres(job_record_t& job);
// Call before the node leaves the job's resources.
[[nodiscard]] bool shrink_gres(job_record_t& job, node_record_t& node, int offset);

}  // namespace ledger::ctld
