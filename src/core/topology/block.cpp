// topology/block, with and without --segment.
#include <tuple>

#include "core/topology/domains.h"
#include "core/topology/strategies.h"

namespace ledger {
namespace {

// A partition can lie outside every block.
bool has_blocks(const Scope& scope) {
    return std::ranges::any_of(scope.topology.domains(), [&](const Domain& block) {
        return std::ranges::any_of(block.nodes, [&](auto node) { return scope.nodes.test(node); });
    });
}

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

Choice outside_blocks(const Topology& topology, Choice nodes) {
    std::erase_if(nodes, [&](auto* node) { return !topology.domains_of(node->node).empty(); });
    return nodes;
}

// Each segment lies within one block; the segments may be anywhere.
Assignments pick_segments(NodeChooser& chooser, const Choice& nodes) {
    const Topology& topology = chooser.topology();
    const uint32_t size = chooser.request().segment_size;
    const uint32_t level = level_that_holds(topology, size);
    const uint32_t count = divide_up(chooser.fewest_nodes(), size);
    if (mul_sat(count, size) > chooser.demand().max_nodes) return std::nullopt;
    if (size == 1) {
        Choice inside = nodes;
        std::erase_if(inside, [&](auto* node) { return topology.domains_of(node->node).empty(); });
        return chooser.pick_flat(std::move(inside));
    }

    const NodeQuota part = chooser.demand().even_quota(mul_sat(count, size));
    NodeQuota segment_part = part;
    for (uint64_t& amount : segment_part) amount = mul_sat(amount, size);
    const auto rating = [&](const Candidate* node) {
        return std::tuple(!node->required, -coverage(node->most, part), node->rank.precedence,
                          node->rank.victims, node->rank.suitability, node->node);
    };
    std::vector<Group> blocks = groups_at(chooser, level, nodes);
    std::vector<std::tuple<bool, double, uint64_t, uint32_t, size_t, size_t>> segments;
    for (size_t block = 0; block < blocks.size(); ++block) {
        Choice& members = blocks[block].members;
        std::sort(members.begin(), members.end(),
                  [&](auto* a, auto* b) { return rating(a) < rating(b); });
        for (size_t first = 0; first + size <= members.size(); first += size) {
            const auto segment = std::span(members).subspan(first, size);
            const Supply supply = supply_of(segment);
            uint64_t victims = 0;
            for (const Candidate* node : segment) victims += node->rank.victims;
            segments.emplace_back(supply.required_nodes == 0, -coverage(supply.sum, segment_part),
                                  victims, blocks[block].supply.nodes, block, first);
        }
    }
    if (segments.size() < count) return std::nullopt;
    std::partial_sort(segments.begin(), segments.begin() + count, segments.end());
    Choice chosen;
    for (const auto& [optional, lack, victims, block_nodes, block, first] :
         std::span(segments).first(count)) {
        const auto members = std::span(blocks[block].members).subspan(first, size);
        chosen.insert(chosen.end(), members.begin(), members.end());
    }
    if (!supply_of(chosen).covers(chooser.demand())) return std::nullopt;
    return split(chooser.evaluator(), chosen);
}

// A job stays within one block of the smallest size that holds it, on as few of the next smaller
// blocks as that size allows.
Assignments pick_block(NodeChooser& chooser, const Choice& nodes) {
    const Topology& topology = chooser.topology();
    if (chooser.request().segment_size != 0)
        return has_blocks(chooser.evaluator().scope()) ? pick_segments(chooser, nodes)
                                                       : chooser.pick_flat(nodes);
    const uint32_t level = level_that_holds(topology, chooser.fewest_nodes());
    const auto pick_within = [&](Choice inside) {
        if (level == 0) return chooser.pick_flat(std::move(inside));
        return pick_groups(chooser, groups_at(chooser, level - 1, inside),
                           divide_up(chooser.fewest_nodes(), block_size_at(topology, level - 1)));
    };
    if (level > topology.domains().back().level) {
        if (Assignments assignments = pick_within(nodes)) return assignments;
    }
    for (const uint32_t domain : domains_that_cover(chooser, nodes)) {
        if (topology.domains()[domain].level != level) continue;
        if (Assignments assignments = pick_within(within(chooser, domain, nodes)))
            return assignments;
    }
    return chooser.pick_flat(outside_blocks(topology, nodes));
}

// A job that asks for a range of nodes may lie in as many blocks as the nodes that it gets need.
// Any other job is confined by the fewest nodes that could hold it, even if it takes more.
std::vector<Region> block_regions(NodeChooser& chooser, const Choice& nodes) {
    const Topology& topology = chooser.topology();
    if (const uint32_t size = chooser.request().segment_size; size != 0) {
        if (!has_blocks(chooser.evaluator().scope())) return {{.groups = {nodes}}};
        return {{.groups = members_at(chooser, level_that_holds(topology, size), nodes),
                 .segment_size = size}};
    }
    const uint32_t most_nodes =
        std::max(chooser.fewest_nodes(),
                 std::min(chooser.request().wanted_nodes, chooser.demand().max_nodes));
    std::vector<Region> regions;
    const auto add_region = [&](uint32_t level, const Choice& inside) {
        if (level == 0) return regions.push_back({.groups = {inside}});
        const uint32_t size = block_size_at(topology, level - 1);
        regions.push_back({.groups = members_at(chooser, level - 1, inside),
                           .min_nodes = size + 1,
                           .most_groups = static_cast<uint32_t>(divide_up(most_nodes, size)),
                           .nodes_per_group = size});
    };
    const uint32_t lowest = level_that_holds(topology, chooser.fewest_nodes());
    const uint32_t highest = level_that_holds(topology, most_nodes);
    for (const uint32_t domain : domains_that_cover(chooser, nodes)) {
        const uint32_t level = topology.domains()[domain].level;
        if (level >= lowest && level <= highest) add_region(level, within(chooser, domain, nodes));
    }
    if (highest > topology.domains().back().level) add_region(highest, nodes);
    regions.push_back({.groups = {outside_blocks(topology, nodes)}});
    return regions;
}

class BlockStrategy final : public TopologyStrategy {
public:
    bool confines(const Request&, const Policy&) const override { return true; }
    bool takes_fewest_nodes(const Scope& scope) const override { return has_blocks(scope); }
    bool has_exclusive_domains() const override { return true; }
    Assignments choose(NodeChooser& chooser, const Choice& nodes) const override {
        return pick_block(chooser, nodes);
    }
    std::vector<Region> regions(NodeChooser& chooser, const Choice& nodes) const override {
        return block_regions(chooser, nodes);
    }
};

}  // namespace

const TopologyStrategy& block_strategy() {
    static constexpr BlockStrategy kStrategy;
    return kStrategy;
}

}  // namespace ledger
