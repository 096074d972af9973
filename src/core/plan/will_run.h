// The will-run test: finds a job's earliest start from the expected ends of the running jobs.
#pragma once

#include "core/plan/place.h"

namespace ledger {

struct StartWindow {
    Time first = kAlways;  // the job is not wanted before this
    Time last = kNever;    // nor after this
};

// The job starts at the time of the result's view: `start_window.first`, or when room appears.
std::optional<Placement> will_run(Placer& placer, const StartWindow& start_window,
                                  const PreempteeSet* preemptees = nullptr);

}  // namespace ledger
