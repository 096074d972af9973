// Decides when the next snapshot is due, so that snapshots stay a small part of slurmctld's work.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace ledger::snapshot {

// In a nearly idle slurmctld any work is a large part, so the wait is at most this many intervals.
constexpr uint32_t kMostIntervals = 6;

class RateLimiter {
public:
    using CpuTime = std::chrono::nanoseconds;

    // Ask once in each interval, with the CPU time so far of the snapshots and of all of slurmctld.
    bool is_due(bool changed, CpuTime own, CpuTime all) {
        // The credit is capped, or a long quiet period would pay for a long costly one.
        credit_ = std::min(kSavings, credit_ + (all - all_) / kOnePartIn - (own - own_));
        // The debt is capped in the same way.
        credit_ = std::max(credit_, -kSavings);
        own_ = own;
        all_ = all;
        if (++waited_ < kMostIntervals && (!changed || credit_ <= CpuTime::zero())) return false;
        waited_ = 0;
        return true;
    }

private:
    static constexpr int kOnePartIn = 125;
    static constexpr CpuTime kSavings = std::chrono::milliseconds(50);

    CpuTime credit_ = kSavings;
    CpuTime own_{};
    CpuTime all_{};
    uint32_t waited_ = kMostIntervals;
};

}  // namespace ledger::snapshot
