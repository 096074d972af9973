// Reads a job's options and its partition's settings from slurmctld's records.
#pragma once

#include "request/job_options.h"
#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

// Writes into the job the defaults that Slurm leaves to the select plugin; its steps need them.
void apply_defaults(job_record_t& job, bool is_test_only);

Request read_request(const compat::JobTest& test);

// Without a partition, the cluster's.
request::PartitionSettings settings_of(const part_record_t* partition);
// The options that slurmctld fills in for a job that gives none.
Request defaults_of(const part_record_t& partition);

// The CR_* flags that hold for a partition.
uint16_t consumable_flags(const part_record_t* partition);

}  // namespace ledger::ctld
