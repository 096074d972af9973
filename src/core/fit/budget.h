// Limits the work that one decision may spend on improving an answer or searching for a rare one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ledger {

// What each kind of work costs, in steps of about a nanosecond. A decision counts steps and not
// time, so that it can be repeated exactly.
namespace work {
constexpr uint64_t kScanEntry = 12;     // to look at one entry of a list of nodes or offers
constexpr uint64_t kReadJob = 50;       // to read what one job holds on a node
constexpr uint64_t kRankNode = 100;     // to sort one node, or one partial solution, into its place
constexpr uint64_t kCheckCounts = 100;  // to test a quota by the counts of a node or socket
constexpr uint64_t kTryLayout = 300;    // to try one choice of sockets and devices
constexpr uint64_t kNarrowCores = 1000;  // to apply a partition's limits core by core
}  // namespace work

class WorkBudget {
public:
    // The limit is about 30 ms. Above 10,000 nodes it grows, so that each can be read a few times.
    explicit WorkBudget(size_t node_count)
        : limit_(kStepsPerNode * std::max(kLeastNodes, node_count)) {}

    void spend(uint64_t steps) { spent_ += steps; }
    uint64_t spent() const { return spent_; }
    uint64_t left() const { return limit_ - std::min(limit_, spent_); }
    bool is_spent(uint64_t steps_ahead = 0) const { return spent_ + steps_ahead > limit_; }
    // Whether the work is 25% over the limit. From then on, callers accept any valid answer.
    bool is_overdrawn(uint64_t steps_ahead = 0) const {
        return spent_ + steps_ahead > limit_ * 5 / 4;
    }
    bool is_spent_twice() const { return spent_ > 2 * limit_; }
    // Whether a search for any placement at all must end. It may take twice the limit, and always
    // gets a little, since reading a large cluster can spend the whole budget.
    bool is_out_for_search(uint64_t spent_at_start) const {
        return spent_ > search_limit_ && spent_ - spent_at_start > kLeastSearch;
    }
    // For a caller that has an answer already, and seeks a better one.
    void end_searches_after(uint64_t steps) { search_limit_ = spent_ + steps; }
    // Notes that work was left out, so that the answer may not be the best. Returns true.
    bool cut_short() { return is_cut_short_ = true; }
    bool is_cut_short() const { return is_cut_short_; }
    // For a caller that leaves out its work if the budget is spent.
    bool runs_out(uint64_t steps_ahead = 0) { return is_spent(steps_ahead) && cut_short(); }

private:
    static constexpr uint64_t kStepsPerNode = 3000;
    static constexpr uint64_t kLeastSearch = 2'000'000;
    static constexpr size_t kLeastNodes = 10'000;

    uint64_t limit_;
    uint64_t search_limit_ = 2 * limit_;
    uint64_t spent_ = 0;
    bool is_cut_short_ = false;
};

}  // namespace ledger
