// Picking within switches and blocks.
#include <tuple>
#include <utility>

#include "core/place/pick.h"

namespace ledger {
namespace {

// The lowest level whose blocks are planned to hold this many nodes; one past the top if none is.
uint32_t level_that_holds(const Topology& topology, uint32_t nodes) {
    for (const Domain& block : topology.domains()) {
        if (block.size >= nodes) return block.level;
    }
    return topology.domains().back().level + 1;
}

uint32_t block_size_at(const Topology& topology, uint32_t level) {
    for (const Domain& block : topology.domains()) {
        if (block.level == level) return std::max(1U, block.size);
    }
    return 1;
}

}  // namespace

Choice Picker::within(uint32_t domain, const Choice& nodes) const {
    Choice inside;
    survey_.spend(nodes.size() / 16);
    std::copy_if(nodes.begin(), nodes.end(), std::back_inserter(inside), [&](auto* node) {
        const auto domains = survey_.scope().topology.domains_of(node->node);
        return std::find(domains.begin(), domains.end(), domain) != domains.end();
    });
    return inside;
}

std::vector<Picker::Group> Picker::groups_at(uint32_t level, const Choice& nodes) const {
    const Topology& topology = survey_.scope().topology;
    std::vector<uint32_t> group_of(topology.domains().size(), kUnlimited);
    std::vector<Group> groups;
    for (Candidate* node : nodes) {
        const uint32_t domain = topology.domain_at(level, node->node);
        if (domain == Topology::kNoDomain) continue;
        if (group_of[domain] == kUnlimited) {
            group_of[domain] = groups.size();
            groups.emplace_back().members.reserve(
                std::min(nodes.size(), topology.domains()[domain].nodes.size()));
        }
        Group& group = groups[group_of[domain]];
        group.supply.add(node->most, node->required);
        group.members.push_back(node);
        group.cost_of_victims += node->has_victims ? node->cost : 0;
    }
    return groups;
}

// What preemption would cost in each domain, if the job took the cheapest nodes that cover it.
std::vector<uint64_t> Picker::victims_by_domain(Choice nodes) const {
    const Topology& topology = survey_.scope().topology;
    std::vector<uint64_t> costs(topology.domains().size());
    if (std::ranges::none_of(nodes, &Candidate::has_victims)) return costs;
    std::vector<Supply> taken(costs.size());
    std::ranges::sort(nodes, {}, [](auto* node) { return std::pair(!node->required, node->cost); });
    for (const Candidate* node : nodes) {
        for (const uint32_t domain : topology.domains_of(node->node)) {
            if (taken[domain].satisfies(demand_)) continue;
            taken[domain].add(node->most, node->required);
            costs[domain] += node->cost;
        }
    }
    return costs;
}

// Best first: with all the nodes that are wanted, lowest in the network, with the fewest victims,
// and the tightest fit.
std::vector<uint32_t> Picker::domains_that_cover(const Choice& nodes) const {
    const Topology& topology = survey_.scope().topology;
    std::vector<Supply> supplies(topology.domains().size());
    for (const Candidate* node : nodes) {
        for (const uint32_t domain : topology.domains_of(node->node)) {
            supplies[domain].add(node->most, node->required);
        }
    }
    std::vector<uint32_t> covering;
    for (uint32_t domain = 0; domain < supplies.size(); ++domain) {
        if (supplies[domain].covers(demand_)) covering.push_back(domain);
    }
    const std::vector<uint64_t> victims = victims_by_domain(nodes);
    const auto rating = [&](uint32_t domain) {
        const uint32_t count = supplies[domain].nodes;
        return std::tuple(minus(demand_.wanted_nodes, count), topology.domains()[domain].level,
                          victims[domain], count, domain);
    };
    std::sort(covering.begin(), covering.end(),
              [&](auto a, auto b) { return rating(a) < rating(b); });
    return covering;
}

uint32_t Picker::switch_limit() const {
    const Request& request = survey_.request();
    const Time time = std::max(survey_.view().time, survey_.scope().now);
    const bool holds = request.max_switches != 0 && time < request.switch_wait_ends;
    return holds ? request.max_switches : kUnlimited;
}

Seats Picker::pick_tree(const Choice& nodes) {
    if (one_node_will_do(nodes)) {
        // Any single node is as near as can be. Among equals, spare the emptier switches.
        for (const Group& leaf : groups_at(0, nodes)) {
            for (Candidate* node : leaf.members) node->locality = leaf.supply.nodes;
        }
        Choice enough = nodes;
        std::erase_if(enough, [&](auto* node) { return !supply_of({&node, 1}).covers(demand_); });
        Seats seats = pick_flat(std::move(enough));
        if (seats && seats->size() == 1) return seats;
    }
    const std::vector<uint32_t> domains = domains_that_cover(nodes);
    for (const uint32_t domain : domains) {
        // The last domain is the highest, and so the likeliest to do.
        if (survey_.is_spent() && domain != domains.front() && domain != domains.back()) continue;
        const bool is_leaf = survey_.scope().topology.domains()[domain].level == 0;
        Seats seats =
            is_leaf ? pick_flat(within(domain, nodes)) : pick_across_leaves(within(domain, nodes));
        if (seats) return seats;
    }
    return std::nullopt;
}

Seats Picker::pick_across_leaves(const Choice& nodes) {
    std::vector<Group> leaves = groups_at(0, nodes);
    if (survey_.scope().topology.kind() != Topology::Kind::kDragonfly ||
        switch_limit() != kUnlimited) {
        return pick_groups(std::move(leaves), switch_limit());
    }
    // A dragonfly is fastest on one leaf or on many, so each leaf gives a node in turn.
    for (Group& leaf : leaves) {
        std::sort(leaf.members.begin(), leaf.members.end(), comes_before);
        for (uint32_t turn = 0; turn < leaf.members.size(); ++turn)
            leaf.members[turn]->group = turn;
    }
    return pick_flat(nodes);
}

// Adds groups until their nodes will do: the smallest that completes the job, or else the largest.
Seats Picker::pick_groups(std::vector<Group> groups, uint32_t most_groups) {
    Choice nodes;
    Supply held;
    const auto merit = [&](const Group& group) {
        Supply with = held;
        with.add(group.supply);
        const bool completes = !held.satisfies(demand_) && with.satisfies(demand_);
        const double size = coverage(group.supply.sum, demand_.total) +
                            static_cast<double>(group.supply.nodes) / demand_.wanted_nodes *
                                (held.nodes < demand_.wanted_nodes ? 1 : 0);
        return std::tuple(group.supply.required_nodes > 0, completes, completes ? -size : size,
                          ~group.cost_of_victims);
    };
    const size_t limit = std::min<size_t>(most_groups, groups.size());
    // After a failure, twice as many groups are added before the next try.
    for (size_t used = 0, next_try = 0, stride = 1; used < limit;) {
        survey_.spend((groups.size() - used) / 8);
        size_t best = used;
        auto best_merit = merit(groups[best]);
        for (size_t other = used + 1; other < groups.size(); ++other) {
            if (const auto other_merit = merit(groups[other]); other_merit > best_merit) {
                std::tie(best, best_merit) = std::pair(other, other_merit);
            }
        }
        std::swap(groups[used], groups[best]);
        for (Candidate* node : groups[used].members) node->group = used;
        nodes.insert(nodes.end(), groups[used].members.begin(), groups[used].members.end());
        held.add(groups[used++].supply);
        const bool due =
            used == limit ? held.covers(demand_) : used >= next_try && held.satisfies(demand_);
        if (!due) continue;
        if (Seats seats = pick_flat(nodes)) return seats;
        next_try = used + std::exchange(stride, stride * 2);
    }
    return std::nullopt;
}

// How many nodes the job needs on an idle cluster. That, unlike what it needs now, never changes,
// so a job that fits its blocks still does when other jobs end.
uint32_t Picker::fewest_nodes() {
    if (fewest_nodes_ != 0) return fewest_nodes_;
    fewest_nodes_ = demand_.min_nodes;
    if (demand_.min_nodes == demand_.max_nodes) return fewest_nodes_;
    Survey idle(survey_.scope(), survey_.request());
    idle.look(View::idle_cluster());
    std::vector<Candidate> nodes = idle.candidates();
    for (size_t d = 0; d < demand_.dimensions; ++d) {
        std::sort(nodes.begin(), nodes.end(), [&](const Candidate& a, const Candidate& b) {
            return std::pair(a.required, a.most[d]) > std::pair(b.required, b.most[d]);
        });
        uint32_t count = 0;
        for (uint64_t sum = 0; sum < demand_.total[d] && count < nodes.size(); ++count) {
            sum += nodes[count].most[d];
        }
        fewest_nodes_ = std::max(fewest_nodes_, count);
    }
    return fewest_nodes_;
}

// A job stays within one block of the smallest size that holds it, on as few of the next smaller
// blocks as that size allows.
Seats Picker::pick_block(const Choice& nodes) {
    const Topology& topology = survey_.scope().topology;
    if (survey_.request().segment_size != 0)
        return survey_.scope().has_blocks() ? pick_segments(nodes) : pick_flat(nodes);
    const uint32_t level = level_that_holds(topology, fewest_nodes());
    const auto pick_within = [&](Choice inside) {
        if (level == 0) return pick_flat(std::move(inside));
        return pick_groups(groups_at(level - 1, inside),
                           divide_up(fewest_nodes(), block_size_at(topology, level - 1)));
    };
    if (level > topology.domains().back().level) {
        if (Seats seats = pick_within(nodes)) return seats;
    }
    for (const uint32_t domain : domains_that_cover(nodes)) {
        if (topology.domains()[domain].level != level) continue;
        if (Seats seats = pick_within(within(domain, nodes))) return seats;
    }
    Choice outside = nodes;
    std::erase_if(outside, [&](auto* node) { return !topology.domains_of(node->node).empty(); });
    return pick_flat(std::move(outside));
}

// Each segment lies within one block; the segments may be anywhere.
Seats Picker::pick_segments(const Choice& nodes) {
    const Topology& topology = survey_.scope().topology;
    const uint32_t size = survey_.request().segment_size;
    const uint32_t level = level_that_holds(topology, size);
    const uint32_t count = divide_up(fewest_nodes(), size);
    if (times(count, size) > demand_.max_nodes) return std::nullopt;

    const Share part = demand_.even_share(times(count, size));
    Share segment_part = part;
    for (uint64_t& amount : segment_part) amount = times(amount, size);
    const auto rating = [&](const Candidate* node) {
        return std::tuple(!node->required, -coverage(node->most, part), node->precedence,
                          node->cost, node->node);
    };
    std::vector<Group> blocks = groups_at(level, nodes);
    std::vector<std::tuple<bool, double, uint32_t, size_t, size_t>> segments;
    for (size_t block = 0; block < blocks.size(); ++block) {
        Choice& members = blocks[block].members;
        std::sort(members.begin(), members.end(),
                  [&](auto* a, auto* b) { return rating(a) < rating(b); });
        for (size_t first = 0; first + size <= members.size(); first += size) {
            const Supply supply = supply_of(std::span(members).subspan(first, size));
            segments.emplace_back(supply.required_nodes == 0, -coverage(supply.sum, segment_part),
                                  blocks[block].supply.nodes, block, first);
        }
    }
    if (segments.size() < count) return std::nullopt;
    std::partial_sort(segments.begin(), segments.begin() + count, segments.end());
    Choice chosen;
    for (const auto& [optional, lack, block_nodes, block, first] :
         std::span(segments).first(count)) {
        const auto members = std::span(blocks[block].members).subspan(first, size);
        chosen.insert(chosen.end(), members.begin(), members.end());
    }
    if (!supply_of(chosen).covers(demand_)) return std::nullopt;
    if (Seats seats = split(survey_, chosen)) return seats;
    Seats seats = search(survey_, chosen, budget_);
    return seats && seats->size() == chosen.size() ? seats : std::nullopt;
}

}  // namespace ledger
