// Turns the counts of a placement into cores and devices.
#pragma once

#include "core/plan/place.h"

namespace ledger {

// Cannot fail for a placement that this placer found in the ledger as it still is.
Allocation assign(Placer& placer, const Placement& placement);

}  // namespace ledger
