// A request that can be met in several ways, as one plain request for each.
#pragma once

#include "core/plan/place.h"

namespace ledger {

// Returns at least one variant, best first. A list of node counts gives one for each count. Every
// node needs one unit of each job-wide GRES, so using more nodes than that GRES's total is a
// variant too: `--gpus=2 -n40` runs on three nodes with three GPUs, if two nodes will not do.
std::vector<Request> variants_of(const Request& request);

// Returns the request unchanged, unless it can never run and stock would run it by relaxing one of
// the site's defaults. Then it relaxes that default too, so that no job is refused that stock runs.
Request as_stock_accepts(const Scope& scope, Request request);

// The variant to tell a user about: the smallest that fits now, or else the smallest that ever can.
Request likeliest_variant(const Scope& scope, const Request& request);

// Calls `done` with a placer for each variant until it returns true. The variants share one
// WorkBudget, and once that is spent only the last variant is still tried.
template <typename Done>
bool try_variants(const Scope& scope, std::span<const Request> variants, Done done) {
    for (uint64_t spent = 0; !variants.empty();) {
        Placer placer(scope, variants.front());
        placer.budget().spend(spent);
        if (done(placer)) return true;
        spent = placer.budget().spent();
        variants = variants.subspan(1);
        if (placer.budget().is_spent() && !variants.empty()) variants = variants.last(1);
    }
    return false;
}

}  // namespace ledger
