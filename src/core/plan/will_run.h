// Finds the exact earliest start, given when the running jobs are expected to end.
#pragma once

#include "core/plan/place.h"

namespace ledger {

struct StartWindow {
    Time first = kAlways;  // the job is not wanted before this
    Time last = kNever;    // nor after this
};

// The start is the time of the placement's view: `horizon.first`, or the moment that makes room.
std::optional<Placement> will_run(Placer& placer, const StartWindow& start_window,
                                  const PreempteeSet* preemptees = nullptr);

}  // namespace ledger
