#include "core/place/place.h"

#include "core/place/rebalance.h"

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
    if (!survey_.view().ideal) rebalance(survey_, *seats);
    return Placement{*std::move(seats), survey_.view()};
}

Charge Placer::charge_of(const Placement& placement) {
    survey_.look(placement.view);
    const Request& request = survey_.request();
    Charge charge{.gres = std::vector<uint64_t>(request.gres.size())};
    for (const Seat& seat : placement.seats) {
        NodeFit& fit = survey_.fit(seat.node);
        fit.check(seat.share);
        charge.cpus += fit.footprint().cpus;
        for (size_t w = 0; w < charge.gres.size(); ++w)
            charge.gres[w] += units_of(request, w, seat.share, fit.gres_sockets());
    }
    return charge;
}

Failure Placer::failure() const {
    const Failure failure = survey_.demand().failure;
    return failure != Failure::kNone ? failure : picker_.failure();
}

}  // namespace ledger
