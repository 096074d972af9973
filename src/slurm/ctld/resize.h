// Changes the resources of running jobs in slurmctld's records.
#pragma once

#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

// Does nothing if the job does not hold the node. Only a job in the ledger has GRES to free.
// Returns false if Slurm could not take the node or its GRES from the job.
[[nodiscard]] bool remove_node(job_record_t& job, node_record_t& node, bool is_booked);

// Moves all that `from` holds to `to`. Returns false, and logs why, if that cannot be done.
bool merge_jobs(job_record_t& from, job_record_t& to);

// Lowers what the job holds on each node to what it now asks for.
void cap_memory(job_record_t& job);

}  // namespace ledger::ctld
