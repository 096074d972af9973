// Divides a job among nodes: directly in distribute.cpp, or by the search in search.cpp.
#pragma once

#include <optional>

#include "core/select/evaluator.h"

namespace ledger {

// Divides the job among all the chosen nodes, by the request's task distribution. The nodes must
// cover the demand. Fails only for a coupled demand.
Assignments split(NodeEvaluator& evaluator, std::span<Candidate* const> chosen);

// Tries every way to divide the job among any of the nodes, first nodes first. Each step costs
// one of `budget`, and it gives up when none is left.
Assignments search(NodeEvaluator& evaluator, std::span<Candidate* const> nodes, uint64_t& budget);
// The steps that a small job's search needs among this many nodes.
uint64_t least_search_budget(size_t nodes);

}  // namespace ledger
