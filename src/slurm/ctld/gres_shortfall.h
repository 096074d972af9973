// Finds GRES that a job should hold and does not.
#pragma once

#include <optional>

#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

// Each returns the first shortfall in words, such as "0 of 2 gpu on n1".

// Compares the grant with what was selected, for a job that is just starting.
std::optional<std::string> shortfall_of_grant(const job_record_t& job);
// Compares it with what a running job asks of each node, even if it shrank or stock placed it.
std::optional<std::string> shortfall_of_request(const job_record_t& job);

}  // namespace ledger::ctld
