// Decides when the next snapshot is due, so that snapshots stay a small part of slurmctld's work.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace ledger::snapshot {

// Of a controller that is nearly idle any work is a large part, so the wait has a bound.
constexpr uint32_t kMostIntervals = 6;

class RateLimiter {
public:
    using CpuTime = std::chrono::nanoseconds;

    // Ask once in each interval, with the CPU time so far of the snapshots and of all of slurmctld.
    bool is_due(bool changed, CpuTime own, CpuTime all) {
        // Savings are capped, or a long quiet spell would pay for a long costly one.
        credit_ = std::min(kSavings, credit_ + (all - all_) / kOnePartIn - (own - own_));
        // A debt is forgiven likewise.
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
