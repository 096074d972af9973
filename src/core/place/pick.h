// Chooses nodes from offers, by one strategy for each topology.
#pragma once

#include "core/place/split.h"

namespace ledger {

class Picker {
public:
    explicit Picker(Survey& survey) : survey_(survey), demand_(survey.demand()) {}

    // Uses the nodes of lowest precedence that will do. The seats are in order of node.
    Seats pick(std::span<Candidate> candidates);
    // Why the last pick failed.
    Failure failure() const { return failure_; }

private:
    // Nodes that are close to each other: a leaf switch or a block.
    struct Group {
        Supply supply;
        Choice members;
        uint64_t cost_of_victims = 0;
    };

    Seats pick_up_to(std::span<Candidate> candidates, uint64_t precedence);
    bool one_node_will_do(const Choice& nodes) const;
    void prefer_tight_runs(const Choice& nodes) const;
    // A single number for how much of `left` an offer meets.
    double coverage(const Share& offer, const Share& left) const;

    // In pick_flat.cpp.
    Seats pick_flat(Choice nodes);
    void rate_shortfalls(const Choice& nodes, const Supply& held) const;
    void take_greedily(Choice& rest, Choice& chosen, Supply& held) const;
    void trade_up(Choice& rest, Choice& chosen, Supply& held) const;
    Seats pick_contiguous(const Choice& nodes);

    // In pick_topology.cpp.
    Seats pick_tree(const Choice& nodes);
    Seats pick_block(const Choice& nodes);
    Seats pick_segments(const Choice& nodes);
    Seats pick_groups(std::vector<Group> groups, uint32_t most_groups);
    Seats pick_across_leaves(const Choice& nodes);
    std::vector<uint64_t> victims_by_domain(Choice nodes) const;
    std::vector<uint32_t> domains_that_cover(const Choice& nodes) const;
    std::vector<Group> groups_at(uint32_t level, const Choice& nodes) const;
    Choice within(uint32_t domain, const Choice& nodes) const;
    uint32_t switch_limit() const;
    uint32_t fewest_nodes();

    // Steps of complete search for one decision; a few milliseconds' worth.
    static constexpr uint64_t kSearchBudget = 60'000;

    Survey& survey_;
    const Demand& demand_;
    uint64_t budget_ = kSearchBudget;
    uint32_t fewest_nodes_ = 0;  // 0 until it is needed
    Failure failure_ = Failure::kNone;
};

// Whether `a` is preferred to `b`. Unlike a function, an object is inlined into a sort.
inline constexpr auto comes_before = [](const Candidate* a, const Candidate* b) {
    if (a->precedence != b->precedence) return a->precedence < b->precedence;
    if (a->group != b->group) return a->group < b->group;
    if (a->shortfall != b->shortfall) return a->shortfall < b->shortfall;
    if (a->busy_until != b->busy_until) return a->busy_until > b->busy_until;
    if (a->cost != b->cost) return a->cost < b->cost;
    return a->locality != b->locality ? a->locality < b->locality : a->node < b->node;
};

inline Supply supply_of(std::span<Candidate* const> nodes) {
    Supply supply;
    for (const Candidate* candidate : nodes) supply.add(candidate->most, candidate->required);
    return supply;
}

}  // namespace ledger
