// Asks nodes what they can offer to one request.
#pragma once

#include <optional>

#include "core/place/scope.h"
#include "core/place/score.h"

namespace ledger {

// The most that one node can give. Unless the demand is coupled, every smaller share fits too.
struct Offer {
    Share most{};
    uint64_t cost = 0;
    Refusal refusal = Refusal::kNone;
    bool has_free_gpus = false;

    bool stands() const { return refusal == Refusal::kNone; }
};

struct Candidate {
    NodeIndex node = 0;
    bool required = false;
    bool has_victims = false;  // then `cost` is theirs
    Share most{};
    // Nodes are preferred by these, in this order. The picker sets group, shortfall and locality.
    uint64_t precedence = 0;
    uint32_t group = 0;
    uint32_t shortfall = 0;
    Time busy_until = kAlways;  // later is better
    uint64_t cost = 0;
    uint64_t locality = 0;
    double size = 0;  // the part of the job that it can hold; set only while trading up
};

class Survey {
public:
    Survey(const Scope& scope, const Request& request);
    Survey(const Survey&) = delete;
    Survey& operator=(const Survey&) = delete;

    const Scope& scope() const { return scope_; }
    const Request& request() const { return request_; }
    const Demand& demand() const { return demand_; }
    const Needs& needs() const { return needs_; }
    const View& view() const { return view_; }
    Overlap deepest_overlap() const { return reader_.deepest_overlap(); }
    // Whether the sieve can tell the nodes that have no cores at this overlap.
    bool sieves_cores(Overlap overlap) const { return reader_.counted_depth(overlap).has_value(); }
    bool has_block_claims() const { return !block_free_from_.empty(); }
    // Whether the job is kept within switches or blocks.
    bool follows_topology() const;

    // Sets the view for the calls below; call it again after its departures change.
    void look(const View& view);
    void look_at(Time time);

    Offer offer(NodeIndex node);
    Candidate candidate(NodeIndex node, const Offer& offer) const;
    std::vector<Candidate> candidates();
    // Sets what depends on the start, which a forecast does not know when a node makes its offer.
    void rank_for_start(std::span<Candidate> candidates);
    // Whether one of the view's departures is from this node.
    bool loses_jobs(NodeIndex node) const;
    // No offer comes from the node before this time.
    Time first_chance(NodeIndex node) const { return first_chance(node, needs_); }
    // Nor does the whole job fit between the view's time and this.
    Time first_joint_chance() const;
    // Reads the node only if its counters allow the share.
    bool fits(NodeIndex node, const Share& share);

    // A decision may spend only so much on bettering an answer, or on searching for a rare one.
    // The allowance is counted in steps, not time, so that a decision can be repeated exactly.
    void spend(uint64_t steps) { effort_ += steps; }
    uint64_t effort() const { return effort_ + fit_.effort(); }
    bool is_spent(uint64_t steps_ahead = 0) const { return effort() + steps_ahead > allowance(); }
    // Well beyond the allowance, any answer will do.
    bool is_overdrawn(uint64_t steps_ahead = 0) const {
        return effort() + steps_ahead > allowance() * 5 / 4;
    }

    // These stay valid until the next call for another node.
    NodeFit& fit(NodeIndex node);
    NodeFit& fit_with_gres(NodeIndex node);
    const Vacancy& vacancy() const { return vacancy_; }

private:
    static constexpr NodeIndex kNoNode = kUnlimited;

    uint64_t allowance() const;
    Needs needs_of(const Share& share) const;
    Time first_chance(NodeIndex node, const Needs& needs) const;
    bool load(NodeIndex node, bool with_gres);
    Offer make_offer(NodeIndex node, bool node_is_idle);
    uint64_t largest_fitting(size_t dimension, Share share, const Share& most);
    uint64_t cost_of(const Offer& offer, const Share& least, bool node_is_idle);
    void find_block_claims();
    Time block_free_from(NodeIndex node) const;

    const Scope& scope_;
    const Request& request_;
    const Demand demand_;
    const Scorer scorer_;
    const Share usual_share_;
    const bool shuns_gpu_nodes_;
    VacancyReader reader_;
    NodeFit fit_;
    View view_;
    Needs needs_;
    Vacancy vacancy_;
    uint64_t effort_ = 0;
    NodeIndex loaded_ = kNoNode;
    // By shape: of nodes that are idle now, then of nodes that the view empties.
    std::vector<std::optional<Offer>> empty_node_offers_;
    std::vector<Time> block_free_from_;
};

}  // namespace ledger
