// Sets slurmctld's counts of the GRES in use on a node to the sum of what its jobs were granted,
// which is what their ends take off again. Slurm itself enters a loaded job by what it asked for,
// and before the node has named its devices, and so can count the wrong type or device, or none.
#pragma once

#include "slurm/ctld/read_record.h"

namespace ledger::ctld {

void clear_gres_counts(const node_record_t& node);
void count_grants(const job_record_t& job, const HeldNode& held);
// Whether Slurm's own adding and subtracting cannot be trusted on this node.
bool needs_gres_recount(const node_record_t& node);

}  // namespace ledger::ctld
