#include "core/plan/backfill_plan.h"

#include <algorithm>

namespace ledger {
namespace {

auto first_not_over_by(const std::vector<Period>& periods, Time time) {
    return std::ranges::upper_bound(periods, time, {}, &Period::end);
}

Period moved_past(const std::vector<Period>& periods, Period wanted) {
    const int64_t length = wanted.end.seconds - wanted.start.seconds;
    for (auto next = first_not_over_by(periods, wanted.start);
         next != periods.end() && next->start < wanted.end; ++next) {
        wanted = {next->end, {next->end.seconds + length}};
    }
    return wanted;
}

}  // namespace

void BackfillPlan::promise(std::span<const NodeIndex> nodes, Period period) {
    if (period.end <= period.start) return;
    for (const NodeIndex node : nodes) {
        std::vector<Period>& periods = periods_.at(node);
        const auto next = first_not_over_by(periods, period.start);
        if (next != periods.end() && next->start < period.end) continue;
        periods.insert(next, period);
        promised_.set(node);
    }
}

Time BackfillPlan::planned_until(NodeIndex node, Time time) const {
    if (!promised_.test(node)) return kAlways;
    const auto next = first_not_over_by(periods_[node], time);
    return next == periods_[node].begin() ? kAlways : std::prev(next)->end;
}

Time BackfillPlan::first_opening(const NodeSet& nodes, Period wanted) const {
    constexpr int kMostRounds = 8;
    NodeSet concerned = promised_;
    for (size_t w = 0; w < concerned.words().size(); ++w) concerned.words()[w] &= nodes.word(w);
    for (int round = 0; round < kMostRounds; ++round) {
        const Time start = wanted.start;
        concerned.for_each([&](NodeIndex node) { wanted = moved_past(periods_[node], wanted); });
        if (wanted.start == start) break;
    }
    return wanted.start;
}

}  // namespace ledger
