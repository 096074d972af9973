// Turns a rounded relaxation into a selection that meets the need exactly.
#pragma once

#include "core/solve/relaxation.h"

namespace ledger::solve {

struct Solution {
    std::optional<Selection> selection{};
    double least_cost = 0;  // no selection costs less
    bool gave_up = false;   // a selection may exist, although none was found
};

enum class Effort : uint8_t { kBrief, kAll };

Solution repair(const Problem& problem, const Relaxation& relaxation, Effort effort,
                WorkBudget& budget);

}  // namespace ledger::solve
