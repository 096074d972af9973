// The ways of choosing nodes that a replay can compare.
#pragma once

#include <array>

namespace ledger::replay {

struct Rule {
    const char* name;
    bool minimize_waste;
    bool least_loaded;
};

inline constexpr std::array kRules{
    Rule{"ledger", true, false},
    Rule{"stock", false, false},
    Rule{"lln", false, true},
};

}  // namespace ledger::replay
