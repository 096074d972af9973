// Gives each node its cost in victims first, and lets the topology's rules choose by that.
#pragma once

#include "core/plan/displaced.h"
#include "core/plan/place.h"

namespace ledger {

struct FewestVictims {
    std::vector<NodeRange> nodes;  // none if nothing better was found
    BySlot<bool> jobs;             // those that are expected to be in the way
};

// Looks for a placement whose victims cost less than those of `known`, which cost `to_beat`. The
// evaluator's view has all the jobs of `preemptees` gone. `nodes` are the candidates in that view,
// and their ranks say what their victims cost.
FewestVictims find_fewest_victims(Placer& placer, std::span<Candidate> nodes,
                                  PreempteeSet& preemptees, const VictimCosts& costs,
                                  const Placement& known, uint64_t to_beat);

}  // namespace ledger
