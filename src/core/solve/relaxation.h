// Solves the problem as if a node could take fractions of its offers. That either proves that no
// selection exists, or comes within a few nodes of the cheapest, however large the cluster.
#pragma once

#include <optional>

#include "core/solve/problem.h"

namespace ledger::solve {

struct Relaxation {
    Selection rounded;  // keeps the rules of each group, but may miss the need by a little
    Rows prices{};      // what one more of each row is worth
    Rows scales{};      // the most that one node adds to each row
    double least_cost = 0;
    // A limited group that it uses, or one that gives segments; if possible one that it uses in
    // part.
    std::optional<size_t> doubtful_group;
    uint32_t doubtful_segments = 0;  // the mix takes both up to this many of it, and more
    bool has_whole_groups = true;
};

// Returns nothing if even fractions cannot meet the need.
std::optional<Relaxation> relax(const Problem& problem, WorkBudget& budget);

}  // namespace ledger::solve
