#include "core/topology/domains.h"

#include <tuple>
#include <utility>

namespace ledger {
namespace {

// What preemption would cost in each domain, if the job took the cheapest nodes that cover it.
std::vector<uint64_t> victims_by_domain(NodeChooser& chooser, const Choice& all) {
    const Topology& topology = chooser.topology();
    std::vector<uint64_t> costs(topology.domains().size());
    if (std::ranges::all_of(all, [](auto* node) { return node->rank.victims == 0; })) return costs;
    Choice nodes = all;
    std::vector<Supply> taken(costs.size());
    std::ranges::sort(nodes, {},
                      [](auto* node) { return std::pair(!node->required, node->rank.victims); });
    for (const Candidate* node : nodes) {
        for (const uint32_t domain : topology.domains_of(node->node)) {
            if (taken[domain].satisfies(chooser.demand())) continue;
            taken[domain].add(node->most, node->required);
            costs[domain] += node->rank.victims;
        }
    }
    return costs;
}

}  // namespace

Choice within(NodeChooser& chooser, uint32_t domain, const Choice& nodes) {
    Choice inside;
    const std::vector<NodeIndex>& members = chooser.topology().domains()[domain].nodes;
    chooser.budget().spend(std::min(nodes.size(), 8 * members.size()) * work::kScanEntry);
    if (8 * members.size() < nodes.size()) {
        for (const NodeIndex member : members) {
            const auto found = std::ranges::lower_bound(nodes, member, {}, &Candidate::node);
            if (found != nodes.end() && (*found)->node == member) inside.push_back(*found);
        }
        return inside;
    }
    std::copy_if(nodes.begin(), nodes.end(), std::back_inserter(inside), [&](auto* node) {
        const auto domains = chooser.topology().domains_of(node->node);
        return std::find(domains.begin(), domains.end(), domain) != domains.end();
    });
    return inside;
}

std::vector<Group> groups_at(NodeChooser& chooser, uint32_t level, const Choice& nodes) {
    const Topology& topology = chooser.topology();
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
        group.cost_of_victims += node->rank.victims;
    }
    return groups;
}

std::vector<Choice> members_at(NodeChooser& chooser, uint32_t level, const Choice& nodes) {
    std::vector<Choice> members;
    for (Group& group : groups_at(chooser, level, nodes))
        members.push_back(std::move(group.members));
    return members;
}

std::vector<uint32_t> domains_that_cover(NodeChooser& chooser, const Choice& nodes) {
    const Topology& topology = chooser.topology();
    std::vector<Supply> supplies(topology.domains().size());
    for (const Candidate* node : nodes) {
        for (const uint32_t domain : topology.domains_of(node->node)) {
            supplies[domain].add(node->most, node->required);
        }
    }
    std::vector<uint32_t> covering;
    for (uint32_t domain = 0; domain < supplies.size(); ++domain) {
        if (supplies[domain].covers(chooser.demand())) covering.push_back(domain);
    }
    const std::vector<uint64_t> victims = victims_by_domain(chooser, nodes);
    const auto rating = [&](uint32_t domain) {
        const uint32_t count = supplies[domain].nodes;
        return std::tuple(sub_sat(chooser.demand().wanted_nodes, count),
                          topology.domains()[domain].level, victims[domain], count, domain);
    };
    std::sort(covering.begin(), covering.end(),
              [&](auto a, auto b) { return rating(a) < rating(b); });
    return covering;
}

Assignments pick_groups(NodeChooser& chooser, std::vector<Group> groups, uint32_t most_groups) {
    Choice nodes;
    Supply held;
    const auto merit = [&](const Group& group) {
        Supply with = held;
        with.add(group.supply);
        const bool completes =
            !held.satisfies(chooser.demand()) && with.satisfies(chooser.demand());
        const double size = coverage(group.supply.sum, chooser.demand().total) +
                            static_cast<double>(group.supply.nodes) /
                                chooser.demand().wanted_nodes *
                                (held.nodes < chooser.demand().wanted_nodes ? 1 : 0);
        return std::tuple(group.supply.required_nodes > 0, completes, completes ? -size : size,
                          ~group.cost_of_victims);
    };
    const size_t limit = std::min<size_t>(most_groups, groups.size());
    // After a failure, twice as many groups are added before the next try.
    for (size_t used = 0, next_try = 0, stride = 1; used < limit;) {
        size_t best = used;
        auto best_merit = merit(groups[best]);
        // If all the groups are to be added, their order is not worth a search.
        const size_t end = next_try == groups.size() ? used : groups.size();
        for (size_t other = used + 1; other < end; ++other) {
            if (const auto other_merit = merit(groups[other]); other_merit > best_merit) {
                std::tie(best, best_merit) = std::pair(other, other_merit);
            }
        }
        chooser.budget().spend((end - used) * work::kScanEntry);
        std::swap(groups[used], groups[best]);
        for (Candidate* node : groups[used].members) node->rank.group = used;
        nodes.insert(nodes.end(), groups[used].members.begin(), groups[used].members.end());
        held.add(groups[used++].supply);
        const bool due = used == limit ? held.covers(chooser.demand())
                                       : used >= next_try && held.satisfies(chooser.demand());
        if (!due) continue;
        if (Assignments assignments = chooser.pick_flat(nodes)) return assignments;
        next_try = used < limit && chooser.budget().runs_out()
                       ? limit
                       : used + std::exchange(stride, stride * 2);
    }
    return std::nullopt;
}

}  // namespace ledger
