#include "core/place/place.h"

namespace ledger {

std::optional<Placement> Placer::place(View view) {
    view.overlap = Overlap::none();
    auto placement = place_as_viewed(view);
    view.overlap = survey_.deepest_overlap();
    if (placement || view.ideal || view.overlap == Overlap::none()) return placement;
    placement = place_as_viewed(view);
    if (!placement) return std::nullopt;
    return loosen(*std::move(placement));
}

Placement Placer::loosen(Placement crowded) {
    // Beyond this depth, one more job on a core makes little difference.
    constexpr uint32_t kDeepestTried = 16;
    const uint32_t depth = std::min(crowded.view.overlap.depth, kDeepestTried + 1);
    View view = crowded.view;
    const bool suspends = survey_.scope().ledger.cluster().policy().gang;
    for (uint32_t less = suspends ? 1 : 2; less < depth; less += less < 4 ? 1 : less) {
        view.overlap = {less};
        if (auto placement = place_as_viewed(view)) return *std::move(placement);
    }
    return crowded;
}

std::optional<Placement> Placer::place_as_viewed(const View& view) {
    if (survey_.demand().failure != Failure::kNone) return std::nullopt;
    survey_.look(view);
    std::vector<Candidate> candidates = survey_.candidates();
    return place_on(candidates);
}

std::optional<Placement> Placer::place_on(std::span<Candidate> candidates) {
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
