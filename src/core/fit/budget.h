// Limits the work that one decision may spend on improving an answer or searching for a rare one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ledger {

// It counts steps of about a tenth of a microsecond, and not time, so that a decision can be
// repeated exactly.
class WorkBudget {
public:
    // The limit is about 30 ms. Above 10,000 nodes it grows, so that each can be read a few times.
    explicit WorkBudget(size_t node_count)
        : limit_(kStepsPerNode * std::max(kLeastNodes, node_count)) {}

    void spend(uint64_t steps) { spent_ += steps; }
    uint64_t spent() const { return spent_; }
    bool is_spent(uint64_t steps_ahead = 0) const { return spent_ + steps_ahead > limit_; }
    // Whether the work is 25% over the limit. From then on, callers accept any valid answer.
    bool is_overdrawn(uint64_t steps_ahead = 0) const {
        return spent_ + steps_ahead > limit_ * 5 / 4;
    }

private:
    static constexpr uint64_t kStepsPerNode = 30;
    static constexpr size_t kLeastNodes = 10'000;

    uint64_t limit_;
    uint64_t spent_ = 0;
};

}  // namespace ledger
