// Reads what slurmctld has really granted to a job.
#pragma once

#include "core/ledger/record.h"
#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

bool has_resources(const job_record_t& job);

// A node that a job holds, with its place in the job's resources and the position of its first
// core in the job's core bitmap.
struct HeldNode {
    node_record_t* node;
    int offset;
    uint64_t first_core;
    uint32_t cores;
};
std::vector<HeldNode> held_nodes(const job_record_t& job);
std::vector<HeldNode> held_nodes(const job_resources_t& resources);

Allocation read_allocation(const job_record_t& job);
// The partition and the suspension are the caller's to settle.
Record read_record(const job_record_t& job, time_t now);
// What one entry of a job's GRES list holds at one offset.
void add_holds(const gres_state_t& gres, int offset, std::vector<GresHold>& holds);

// Always later than now: a job past its limit ends when slurmctld will have killed it.
Time expected_end(const job_record_t& job, time_t now);

}  // namespace ledger::ctld
