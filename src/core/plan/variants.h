// A request that can be met in several ways, as one plain request for each.
#pragma once

#include <functional>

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

// The variants of one request, tried within one WorkBudget.
class VariantSearch {
public:
    using Done = std::function<bool(Placer&)>;

    VariantSearch(const Scope& scope, std::span<const Request> variants)
        : scope_(scope), variants_(variants), budget_(scope.ledger.cluster().node_count()) {}

    // Calls `done` with a placer for each variant in turn, until it returns true. A list can name
    // thousands of node counts, so it passes over those that do not fit even in the view `widest`.
    bool run(const std::function<View()>& widest, const Done& done);
    bool is_cut_short() const { return budget_.is_cut_short(); }
    // Whether a variant that might have fitted was left untried.
    bool gave_up() const { return gave_up_; }

private:
    bool with_placer(const Request& request, const Done& done);
    bool search(std::span<const Request> variants, const std::function<View()>& widest,
                const Done& done);

    const Scope& scope_;
    std::span<const Request> variants_;
    WorkBudget budget_;
    uint32_t late_tries_ = 0;
    bool gave_up_ = false;
};

// For a `done` that places the job in this view, or in one that has less free.
inline bool try_variants(const Scope& scope, std::span<const Request> variants, const View& widest,
                         const VariantSearch::Done& done) {
    return VariantSearch(scope, variants).run([&] { return widest; }, done);
}

}  // namespace ledger
