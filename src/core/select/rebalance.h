// Moves parts of a job between its nodes, so that it is charged fewer CPUs.
#pragma once

#include "core/select/evaluator.h"

namespace ledger {

// A job pays for whole cores or sockets. Seven tasks and one on two-thread cores cost ten CPUs, and
// six and two cost eight. The assignments must fit in the evaluator's view, and still will.
void rebalance(NodeEvaluator& evaluator, std::span<NodeAssignment> assignments);

}  // namespace ledger
