// Finds the exact earliest start, given when the running jobs are expected to end.
#pragma once

#include "core/place/place.h"

namespace ledger {

struct Horizon {
    Time first = kAlways;  // the job is not wanted before this
    Time last = kNever;    // nor after this
};

// The start is the time of the placement's view: `horizon.first`, or the moment that makes room.
std::optional<Placement> forecast(Placer& placer, const Horizon& horizon,
                                  const Departures* departures = nullptr);

}  // namespace ledger
