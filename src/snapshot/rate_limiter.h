// Decides when the next snapshot is due, so that snapshots stay a small part of slurmctld's work.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace ledger::snapshot {

// In a nearly idle slurmctld any work is a large part, so the wait is at most this many intervals.
constexpr uint32_t kMostIntervals = 6;

// Each 125 ms that slurmctld works earn 1 ms, and a snapshot waits until its cost has been earned.
class RateLimiter {
public:
    using CpuTime = std::chrono::nanoseconds;

    // Ask once in each interval, with the CPU time so far of the snapshots and of all of slurmctld.
    bool is_due(bool changed, CpuTime own, CpuTime all) {
        if (waited_ == 0) cost_ = own - own_;
        // Credit and debt are capped, or one long period would pay for another.
        credit_ = std::clamp(credit_ + (all - all_) / kOnePartIn - (own - own_), -2 * kAdvance,
                             cost_ + kAdvance);
        own_ = own;
        all_ = all;
        const bool is_paid_for = credit_ >= (cost_ < kCheap ? -kAdvance : cost_);
        if (++waited_ < kMostIntervals && !(changed && is_paid_for)) return false;
        waited_ = 0;
        return true;
    }

private:
    static constexpr int kOnePartIn = 125;
    // A small cluster's controller earns next to nothing, so cheap snapshots may run into debt.
    static constexpr CpuTime kCheap = std::chrono::milliseconds(2);
    static constexpr CpuTime kAdvance = std::chrono::milliseconds(50);

    CpuTime credit_{};
    CpuTime cost_{};  // of the last snapshot
    CpuTime own_{};
    CpuTime all_{};
    uint32_t waited_ = kMostIntervals;
};

}  // namespace ledger::snapshot
