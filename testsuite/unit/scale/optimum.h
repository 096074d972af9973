// The fewest victims that let a job start, from an integer program that knows nothing of the core.
#pragma once

#include "unit/scale/contest.h"

namespace ledger::test {

struct Optimum {
    uint64_t rank = 0;  // the lowest whose victims, with those below it, make room
    Moment moment{};    // has the victims of the least weight up to that rank
    Allocation allocation{};

    uint64_t weight = 0;  // of those victims
};

// None if the solver gave up before it had a proof.
std::optional<Optimum> optimum_of(const Contest& contest);

}  // namespace ledger::test
