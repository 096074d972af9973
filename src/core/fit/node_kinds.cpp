#include "core/fit/node_kinds.h"

namespace ledger {
namespace {

// Only a job-wide count of bound shards, or of several bound GRES, has more combinations.
constexpr uint64_t kMostCombinations = 4096;

// Extends the last range if the new one continues it in one dimension.
void append(const QuotaRange& range, std::vector<QuotaRange>& ranges) {
    for (size_t d = 0; d < kMaxDimensions && !ranges.empty(); ++d) {
        QuotaRange continued = ranges.back();
        continued.low[d] = ranges.back().high[d] + 1;
        continued.high[d] = range.high[d];
        if (continued.low != range.low || continued.high != range.high) continue;
        ranges.back().high = range.high;
        return;
    }
    ranges.push_back(range);
}

}  // namespace

// Two kinds with one hash would be taken for one. That could lose a placement, but not make a wrong
// one, because each node's quota is checked again.
NodeKinds::Id NodeKinds::kind_of(const NodeFit& node, const QuotaRange& bounds) {
    budget_.spend(work::kCheckCounts);
    uint64_t hash = node.hash_of_state();
    for (size_t d = 0; d < demand_.dimensions; ++d)
        hash = mix(mix(hash, bounds.low[d]), bounds.high[d]);
    const auto [entry, is_new] = ids_.try_emplace(hash, static_cast<Id>(kinds_.size()));
    if (is_new) kinds_.push_back({node.avail(), {bounds}});
    return entry->second;
}

void NodeKinds::examine(Id id) {
    Kind& kind = kinds_[static_cast<uint32_t>(id)];
    if (kind.is_examined) return;
    kind.is_examined = true;
    const QuotaRange bounds = kind.ranges.front();
    kind.ranges.clear();
    fit_.move_to(kind.avail);
    const NodeQuota strides = strides_within(bounds);
    QuotaRange range = bounds;
    for (size_t d = 0; d < demand_.dimensions;) {
        for (d = 0; d < demand_.dimensions; ++d) {
            if (strides[d] != 0) range.high[d] = range.low[d];
        }
        add_fitting_tasks(range, kind.ranges);
        for (d = 0; d < demand_.dimensions; ++d) {
            if (strides[d] != 0 && (range.low[d] += strides[d]) <= bounds.high[d]) break;
            range.low[d] = bounds.low[d];
        }
    }
}

// The step between the amounts to try in each dimension; 0 where less always fits if more does.
NodeQuota NodeKinds::strides_within(const QuotaRange& bounds) {
    NodeQuota strides{};
    for (size_t w = 0, d = 1; w < request_.gres.size(); ++w) {
        const uint64_t stride = fit_.is_tied_to_cores(w) ? 1 : 0;
        if (request_.gres[w].per_task != 0) strides[kTasks] |= stride;
        if (request_.gres[w].is_job_wide()) strides[d++] = stride;
    }
    while (true) {
        NodeQuota counts{};
        uint64_t combinations = 1;
        for (size_t d = 0; d < demand_.dimensions; ++d) {
            if (strides[d] == 0) continue;
            counts[d] = (bounds.high[d] - bounds.low[d]) / strides[d] + 1;
            combinations = mul_sat(combinations, counts[d]);
        }
        if (combinations <= kMostCombinations) return strides;
        strides[std::ranges::max_element(counts) - counts.begin()] *= 2;
        has_gaps_ = true;
    }
}

// Bisects for the most tasks that fit. The answer for the last amounts is the likeliest.
void NodeKinds::add_fitting_tasks(QuotaRange range, std::vector<QuotaRange>& ranges) {
    uint64_t fewest_failing = range.high[kTasks] + 1;
    uint64_t most_fitting = range.low[kTasks] - 1;
    const auto try_tasks = [&](uint64_t tasks) {
        if (tasks <= most_fitting || tasks >= fewest_failing) return;
        range.high[kTasks] = tasks;
        (fit_.check(range.high) == Refusal::kNone ? most_fitting : fewest_failing) = tasks;
    };
    for (const uint64_t tasks :
         {fewest_failing - 1, last_most_tasks_, last_most_tasks_ + 1, most_fitting + 1})
        try_tasks(tasks);
    while (fewest_failing - most_fitting > 1)
        try_tasks(most_fitting + (fewest_failing - most_fitting) / 2);
    if (most_fitting < range.low[kTasks]) return;
    last_most_tasks_ = range.high[kTasks] = most_fitting;
    append(range, ranges);
}

}  // namespace ledger
