// Keeps slurmctld's own GRES accounts, which steps and scontrol read. Decisions never do.
#pragma once

#include <span>

#include "slurm/handles.h"

namespace ledger::ctld {

void clear_gres_accounts();
void enter_gres(job_record_t& job);
void leave_gres(job_record_t& job);
// Starts one node's accounts again, with the jobs that are on it.
void recount_gres(node_record_t& node, std::span<job_record_t* const> jobs);
// Call before the node leaves the job's resources.
void shrink_gres(job_record_t& job, node_record_t& node, int offset);

}  // namespace ledger::ctld
