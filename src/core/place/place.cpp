#include "core/place/place.h"

namespace ledger {

std::optional<Placement> Placer::place(View view) {
    // Beyond the last of these, one more job on a core makes little difference.
    constexpr std::array<Overlap, 7> kTried{{{0}, {1}, {2}, {3}, {4}, {8}, {16}}};
    const Overlap deepest = view.ideal ? Overlap::none() : survey_.deepest_overlap();
    const bool suspends = survey_.scope().ledger.cluster().policy().gang;
    const auto place_at = [&](Overlap overlap) {
        view.overlap = overlap;
        return place_as_viewed(view);
    };
    std::optional<Placement> crowded;
    for (const Overlap overlap : kTried) {
        if (overlap >= deepest) break;
        if (overlap == Overlap{1} && !suspends) continue;
        // A try without the sieve reads every node, so first learn whether any can succeed.
        if (!crowded && !survey_.sieves_cores(overlap)) {
            crowded = place_at(deepest);
            if (!crowded) return std::nullopt;
        }
        if (auto placement = place_at(overlap)) return placement;
    }
    return crowded ? crowded : place_at(deepest);
}

std::optional<Placement> Placer::place_as_viewed(const View& view) {
    if (survey_.demand().failure != Failure::kNone) return std::nullopt;
    survey_.look(view);
    std::vector<Candidate> candidates = survey_.candidates();
    return place_on(candidates);
}

std::optional<Placement> Placer::place_on(std::span<Candidate> candidates) {
    survey_.rank_for_start(candidates);
    Seats seats = picker_.pick(candidates);
    if (!seats) return std::nullopt;
    return Placement{*std::move(seats), survey_.view()};
}

uint64_t Placer::cpus_of(const Placement& placement) {
    survey_.look(placement.view);
    uint64_t cpus = 0;
    for (const Seat& seat : placement.seats) {
        NodeFit& fit = survey_.fit(seat.node);
        fit.check(seat.share);
        cpus += fit.footprint().cpus;
    }
    return cpus;
}

Failure Placer::failure() const {
    const Failure failure = survey_.demand().failure;
    return failure != Failure::kNone ? failure : picker_.failure();
}

std::vector<Request> variants_of(const Request& request) {
    // A list can name thousands of counts, and each costs a whole decision.
    constexpr size_t kMostVariants = 32;
    const size_t listed = request.node_counts.size();
    if (listed == 0) return {request};
    const size_t tried = std::min(listed, kMostVariants);
    std::vector<Request> variants;
    for (size_t i = 0; i < tried; ++i) {
        Request& variant = variants.emplace_back(request);
        variant.min_nodes = variant.max_nodes = variant.wanted_nodes =
            request.node_counts[tried == 1 ? 0 : i * (listed - 1) / (tried - 1)];
        variant.node_counts.clear();
    }
    return variants;
}

}  // namespace ledger
