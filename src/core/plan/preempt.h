// Finds the fewest and cheapest jobs whose preemption lets another start.
#pragma once

#include <memory>

#include "core/plan/place.h"

namespace ledger {

// Jobs that can only be preempted together: one job, or the components of a heterogeneous one.
struct Victim {
    std::vector<JobId> jobs;
    JobFate fate = JobFate::kGone;
    uint64_t rank = 0;  // no victim is taken while those of lower ranks would do
    // Among those ranks, as few victims as possible are of the highest priority, then of the next.
    uint64_t priority = 0;
};

struct Preemption {
    std::unique_ptr<PreempteeSet> preemptees;  // the placement's view points here
    Placement placement;
    std::vector<size_t> victims;  // positions among the candidates
};

// Treats every candidate as preempted, to ask what preemption could achieve at most.
PreempteeSet without(const Ledger& ledger, std::span<const Victim> candidates);

// Places the job at `time`. No victim of the result can be spared.
std::optional<Preemption> preempt(Placer& placer, std::span<const Victim> candidates,
                                  Time time = kAlways);

}  // namespace ledger
