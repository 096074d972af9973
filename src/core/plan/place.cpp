#include "core/plan/place.h"

#include "core/select/one_node.h"
#include "core/select/rebalance.h"

namespace ledger {

std::optional<Placement> Placer::place(View view) {
    // Beyond the last of these, one more job on a core makes little difference.
    constexpr std::array<Overlap, 7> kTried{{{0}, {1}, {2}, {3}, {4}, {8}, {16}}};
    const Overlap deepest = view.ideal ? Overlap::none() : evaluator_.deepest_overlap();
    const bool suspends = evaluator_.scope().ledger.cluster().policy().gang;
    const auto place_at = [&](Overlap overlap) {
        view.overlap = overlap;
        return place_as_viewed(view);
    };
    std::optional<Placement> crowded;
    for (const Overlap overlap : kTried) {
        if (overlap >= deepest) break;
        if (overlap == Overlap{1} && !suspends) continue;
        // A try without the prefilter reads every node, so first learn whether any can succeed.
        if (!crowded && !evaluator_.prefilters_cores(overlap)) {
            crowded = place_at(deepest);
            if (!crowded) return std::nullopt;
        }
        if (auto placement = place_at(overlap)) return placement;
    }
    return crowded ? crowded : place_at(deepest);
}

std::optional<Placement> Placer::place_as_viewed(const View& view) {
    if (evaluator_.demand().failure != PlacementFailure::kNone) return std::nullopt;
    evaluator_.set_view(view);
    if (auto placement = place_on_one_node()) return placement;
    std::vector<Candidate> candidates = evaluator_.candidates();
    return place_on(candidates);
}

std::optional<Placement> Placer::place_on_one_node() {
    std::optional<Candidate> node = best_single_node(evaluator_);
    return node ? place_on({&*node, 1}) : std::nullopt;
}

std::optional<Placement> Placer::place_on(std::span<Candidate> candidates) {
    evaluator_.rank_for_start(candidates);
    Assignments assignments = chooser_.pick(candidates);
    if (!assignments) return std::nullopt;
    if (!evaluator_.view().ideal) rebalance(evaluator_, *assignments);
    return Placement{*std::move(assignments), evaluator_.view()};
}

Charge Placer::charge_of(const Placement& placement) {
    evaluator_.set_view(placement.view);
    const Request& request = evaluator_.request();
    Charge charge{.gres = std::vector<uint64_t>(request.gres.size())};
    NodeReading reading = evaluator_.new_reading();
    NodeFit& fit = reading.fit;
    for (const NodeAssignment& assignment : placement.assignments) {
        evaluator_.read(assignment.node, reading);
        fit.check(assignment.quota);
        charge.cpus += fit.footprint().cpus;
        for (size_t w = 0; w < charge.gres.size(); ++w)
            charge.gres[w] += units_of(request, w, assignment.quota, fit.gres_sockets());
    }
    return charge;
}

PlacementFailure Placer::failure() const {
    const PlacementFailure failure = evaluator_.demand().failure;
    return failure != PlacementFailure::kNone ? failure : chooser_.failure();
}

}  // namespace ledger
