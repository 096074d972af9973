// Finds the lowest rank of victims whose jobs, with all those below it, make room for a job.
#pragma once

#include "core/plan/victim_set.h"

namespace ledger {

struct LowestRank {
    uint64_t rank = 0;
    std::vector<Candidate> nodes{};        // with those victims taken
    std::optional<Placement> placement{};  // on those nodes; none if no rank makes room
};

// Leaves those victims taken.
LowestRank find_lowest_rank(Placer& placer, VictimSet& victims);

}  // namespace ledger
