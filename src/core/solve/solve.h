// Solves a Problem.
#pragma once

#include "core/solve/repair.h"

namespace ledger::solve {

// `problem` is changed during the search, and then restored.
Solution solve(Problem& problem, WorkBudget& budget);

}  // namespace ledger::solve
