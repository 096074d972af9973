// Sets slurmctld's counts of the GRES in use on a node to the sum of what its jobs were granted,
// which is what their ends take off again. Slurm itself enters a loaded job by what it asked for,
// and before the node has named its devices, and so can count the wrong type or device, or none.
#pragma once

#include "slurm/ctld/read_record.h"

namespace ledger::ctld {

void clear_gres_counts(const node_record_t& node);
void count_grants(const job_record_t& job, const HeldNode& held);
// Whether the node has GRES in use that count for none of its devices, as when it has named them
// only after its jobs were counted.
bool lacks_counts_by_device(const node_record_t& node);
// Whether the node has devices of known types, but has not yet said which is of which. Slurm then
// adds a job's devices to their type's count, and never takes them off again.
bool lacks_types_of_devices(const node_record_t& node);

}  // namespace ledger::ctld
