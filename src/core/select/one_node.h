// Places a job that one node can hold, in a time that does not grow with the cluster.
#pragma once

#include "core/select/evaluator.h"

namespace ledger {

// The best node for a job that starts now. Its waste is first judged by the ledger's counts, so
// where cores are reserved or GPUs hold shards, the full choice can find a slightly tighter fit. It
// returns nothing if no node will do, or if the request or the view needs the full choice.
std::optional<Candidate> best_single_node(NodeEvaluator& evaluator);

}  // namespace ledger
