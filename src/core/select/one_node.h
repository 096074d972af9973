// Places a job that one node can hold, in a time that does not grow with the cluster.
#pragma once

#include "core/select/evaluator.h"

namespace ledger {

// The node that the full choice would take for a job that starts now. It returns nothing if no node
// will do, or if the request or the view is of a kind that needs the full choice.
std::optional<Candidate> best_single_node(NodeEvaluator& evaluator);

}  // namespace ledger
