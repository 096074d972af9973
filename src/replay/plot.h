// Draws the outcomes of a replay, one line for each rule.
#pragma once

#include "replay/simulate.h"

namespace ledger::replay {

// A whole SVG file. No text in it comes from the history.
std::string plot(const std::vector<Outcome>& outcomes, const ClusterModel& model, bool is_fill);

}  // namespace ledger::replay
