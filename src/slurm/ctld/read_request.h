// Resolves a job's options, its partition's defaults and the CR_* modes into one Request.
#pragma once

#include "core/model/request.h"
#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

// Writes into the job the defaults that Slurm leaves to the select plugin; its steps need them.
void apply_defaults(job_record_t& job, bool is_test_only);

Request read_request(const compat::JobTest& test);

// What a job with no options would ask of the partition.
Request defaults_of(const part_record_t& partition);

// A JOB_DEF_* default of a partition, or else of the cluster; 0 if neither has one.
uint64_t default_of(uint16_t type, const part_record_t* partition);

// The CR_* flags that hold for a partition.
uint16_t consumable_flags(const part_record_t* partition);

}  // namespace ledger::ctld
