#include "core/score/scorer.h"

namespace ledger {

NodeScorer::NodeScorer(const Ledger& ledger, const Request& request, const Demand& demand)
    : request_(request),
      demand_(demand),
      minimizes_waste_(ledger.cluster().policy().minimize_waste),
      waste_(ledger),
      usual_quota_(demand.failure == PlacementFailure::kNone
                       ? demand.even_quota(demand.wanted_nodes)
                       : NodeQuota{}) {}

uint64_t NodeScorer::score(NodeFit& fit, const NodeQuota& least, const NodeQuota& most,
                           bool is_idle, bool starts_now) {
    if (request_.order == NodeOrder::kLeastLoaded) return kUnlimited - fit.free_cpus();
    if (request_.order == NodeOrder::kFromEnd) return 0;
    NodeQuota usual = least;
    for (size_t d = 0; d < demand_.dimensions; ++d)
        usual[d] = std::max(least[d], std::min(usual_quota_[d], most[d]));
    // Nearness is ignored for a later start, because the job is placed again at that time.
    Suitability suitability{.nearness = starts_now ? fit.nearness_for(usual) : Nearness::kEachTask,
                            .surplus_cpus = surplus_cpus(fit)};
    if (!minimizes_waste_) return suitability.key();
    if (most != least && fit.check(usual, most) != Refusal::kNone) fit.check(least, most);
    suitability.is_idle = is_idle;
    return score(suitability, {fit.free_cpus(), fit.avail().memory, fit.avail().gpus},
                 fit.footprint(), fit.shape());
}

uint64_t NodeScorer::score(Suitability suitability, const Leftover& before,
                           const Footprint& footprint, const Shape& shape) const {
    const Leftover after = before.less(footprint);
    suitability.lost_gpus = waste_.lost_gpus(before, footprint, shape.gpu_model());
    suitability.gpus_left = after.gpus;
    suitability.cpus_left = after.cpus;
    return suitability.key();
}

uint64_t NodeScorer::surplus_cpus(const NodeFit& fit) {
    if (surplus_shape_ != &fit.shape()) {
        surplus_shape_ = &fit.shape();
        surplus_cpus_ = fit.surplus_cpus(usual_quota_);
    }
    return surplus_cpus_;
}

}  // namespace ledger
