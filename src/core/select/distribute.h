// Divides a job among nodes.
#pragma once

#include <optional>

#include "core/select/evaluator.h"

namespace ledger {

// Deals the job to all the chosen nodes, the way the request distributes tasks. The nodes must
// cover the demand. Fails only for a coupled demand.
Assignments split(NodeEvaluator& evaluator, std::span<Candidate* const> chosen);

// Tries every way to divide the job among any of the nodes, first nodes first. Each step costs
// one of `budget`, and it gives up when none is left.
Assignments search(NodeEvaluator& evaluator, std::span<Candidate* const> nodes, uint64_t& budget);
// What a small job's search among so many nodes needs.
uint64_t least_search_budget(size_t nodes);

}  // namespace ledger
