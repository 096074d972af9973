// How much work one decision may spend on bettering an answer, or on searching for a rare one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ledger {

// It counts steps of about a tenth of a microsecond, and not time, so that a decision can be
// repeated exactly.
class WorkBudget {
public:
    // Some 30 ms. A cluster so large that a few looks at every node would use that up gets more.
    explicit WorkBudget(size_t node_count)
        : limit_(kStepsPerNode * std::max(kLeastNodes, node_count)) {}

    void spend(uint64_t steps) { spent_ += steps; }
    uint64_t spent() const { return spent_; }
    bool is_spent(uint64_t steps_ahead = 0) const { return spent_ + steps_ahead > limit_; }
    // A quarter beyond the limit, any answer will do.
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
