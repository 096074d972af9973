#include "core/place/pick.h"

namespace ledger {
namespace {

std::vector<uint64_t> precedences_in(std::span<const Candidate> candidates) {
    std::vector<uint64_t> values;
    for (const Candidate& candidate : candidates) {
        // Clusters have few distinct values, which this catches without sorting them all.
        const auto recent = values.end() - std::min<ptrdiff_t>(4, std::ssize(values));
        if (std::find(recent, values.end(), candidate.precedence) == values.end()) {
            values.push_back(candidate.precedence);
        }
    }
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

Supply supply_up_to(std::span<const Candidate> candidates, uint64_t precedence) {
    Supply supply;
    for (const Candidate& candidate : candidates) {
        if (candidate.precedence <= precedence) supply.add(candidate.most, candidate.required);
    }
    return supply;
}

}  // namespace

Seats Picker::pick(std::span<Candidate> candidates) {
    failure_ = supply_up_to(candidates, UINT64_MAX).shortfall(demand_);
    if (failure_ != Failure::kNone) return std::nullopt;

    // A forecast or a preemption picks many times, and its last pick may be the one that can fit.
    budget_ = std::max(budget_, least_search_budget(candidates.size()));
    const std::vector<uint64_t> tiers = precedences_in(candidates);
    auto low = std::partition_point(tiers.begin(), tiers.end() - 1, [&](uint64_t tier) {
        return !supply_up_to(candidates, tier).satisfies(demand_);
    });
    Seats seats = pick_up_to(candidates, *low);
    if (!seats && ++low != tiers.end()) {
        auto high = tiers.end() - 1;
        seats = pick_up_to(candidates, *high);
        while (seats && low < high && !survey_.is_spent()) {
            const auto middle = low + (high - low) / 2;
            if (Seats cheaper = pick_up_to(candidates, *middle)) {
                seats = std::move(cheaper);
                high = middle;
            } else {
                low = middle + 1;
            }
        }
    }
    if (!seats) {
        failure_ = budget_ == 0 ? Failure::kSearchLimit : Failure::kNoCombination;
        return std::nullopt;
    }
    std::sort(seats->begin(), seats->end(), [](auto& a, auto& b) { return a.node < b.node; });
    return seats;
}

Seats Picker::pick_up_to(std::span<Candidate> candidates, uint64_t precedence) {
    const bool from_end = survey_.request().order == NodeOrder::kFromEnd;
    Choice nodes;
    nodes.reserve(candidates.size());
    for (Candidate& candidate : candidates) {
        if (candidate.precedence > precedence) continue;
        candidate.group = 0;
        candidate.locality = from_end ? kUnlimited - candidate.node : 0;
        nodes.push_back(&candidate);
    }
    if (survey_.follows_topology()) {
        const bool blocks = survey_.scope().topology.kind() == Topology::Kind::kBlock;
        return blocks ? pick_block(nodes) : pick_tree(nodes);
    }
    // On a network, Slurm promises nothing of --contiguous, and stock lets the order outrank it.
    const bool is_outranked = survey_.scope().topology.kind() != Topology::Kind::kFlat &&
                              survey_.request().order != NodeOrder::kBestFit;
    if (survey_.request().contiguous && !is_outranked) return pick_contiguous(nodes);
    if (survey_.request().order == NodeOrder::kBestFit) prefer_tight_runs(nodes);
    return pick_flat(std::move(nodes));
}

bool Picker::one_node_will_do(const Choice& nodes) const {
    return demand_.wanted_nodes == 1 && std::any_of(nodes.begin(), nodes.end(), [&](auto* node) {
               return supply_of({&node, 1}).covers(demand_);
           });
}

// Without a topology Slurm treats the nodes as a line, and best-fits jobs into its free stretches.
void Picker::prefer_tight_runs(const Choice& nodes) const {
    if (demand_.wanted_nodes == 1 && survey_.scope().ledger.cluster().policy().minimize_waste)
        return;
    for (size_t first = 0, end = 1; first < nodes.size(); first = end++) {
        while (end < nodes.size() && nodes[end]->node == nodes[end - 1]->node + 1) ++end;
        const uint64_t length = end - first;
        const uint64_t rating = length >= demand_.wanted_nodes ? length : kUnlimited - length;
        for (size_t i = first; i < end; ++i) nodes[i]->locality = rating;
    }
}

double Picker::coverage(const Share& offer, const Share& left) const {
    double sum = 0;
    for (size_t d = 0; d < demand_.dimensions; ++d) {
        if (left[d] == 0) continue;
        sum += static_cast<double>(std::min(offer[d], left[d])) / static_cast<double>(left[d]);
    }
    return sum;
}

}  // namespace ledger
