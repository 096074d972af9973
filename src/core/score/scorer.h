// Scores how well one request suits each node.
#pragma once

#include "core/score/rank.h"
#include "core/score/waste.h"

namespace ledger {

class NodeScorer {
public:
    NodeScorer(const Ledger& ledger, const Request& request, const Demand& demand);

    // The key of the Suitability of the node that `fit` is on, whose last check passed. It can take
    // quotas from `least` to `most`.
    uint64_t score(NodeFit& fit, const NodeQuota& least, const NodeQuota& most, bool is_idle,
                   bool starts_now);
    // Completes a Suitability with what a footprint wastes of what a node has left.
    uint64_t score(Suitability suitability, const Leftover& before, const Footprint& footprint,
                   const Shape& shape) const;

private:
    uint64_t surplus_cpus(const NodeFit& fit);

    const Request& request_;
    const Demand& demand_;
    const bool minimizes_waste_;
    const WasteScorer waste_;
    const NodeQuota usual_quota_;
    // Neighbouring nodes mostly have one shape, and so charge the job alike.
    const Shape* surplus_shape_ = nullptr;
    uint64_t surplus_cpus_ = 0;
};

}  // namespace ledger
