// Nodes that have the same hardware and as much of it free take the same quotas. Where a demand is
// coupled those are costly to find, so they are found once for each such kind of node.
#pragma once

#include <unordered_map>

#include "core/fit/node_fit.h"

namespace ledger {

// Every quota from `low` to `high`, in each dimension.
struct QuotaRange {
    NodeQuota low{};
    NodeQuota high{};
};

class NodeKinds {
public:
    enum class Id : uint32_t { kNone = kUnlimited };

    NodeKinds(const Request& request, const Demand& demand, NodeFit fit, WorkBudget& budget)
        : request_(request), demand_(demand), fit_(std::move(fit)), budget_(budget) {}

    // The kind of the node that `node` is on. No quota outside `bounds` fits it.
    Id kind_of(const NodeFit& node, const QuotaRange& bounds);
    size_t count() const { return kinds_.size(); }
    // These are the bounds until the kind is examined, and from then on the quotas that fit.
    std::span<const QuotaRange> ranges(Id id) const { return at(id).ranges; }
    bool is_examined(Id id) const { return at(id).is_examined; }
    void examine(Id id);
    // Whether some kind had too many quotas to try them all.
    bool has_gaps() const { return has_gaps_; }

private:
    struct Kind {
        AvailableResources avail;
        std::vector<QuotaRange> ranges;
        bool is_examined = false;
    };

    const Kind& at(Id id) const { return kinds_[static_cast<uint32_t>(id)]; }
    NodeQuota strides_within(const QuotaRange& bounds);
    void add_fitting_tasks(QuotaRange range, std::vector<QuotaRange>& ranges);

    const Request& request_;
    const Demand& demand_;
    NodeFit fit_;
    WorkBudget& budget_;
    std::unordered_map<uint64_t, Id> ids_;
    std::vector<Kind> kinds_;
    uint64_t last_most_tasks_ = 0;
    bool has_gaps_ = false;
};

}  // namespace ledger
