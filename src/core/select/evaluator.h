// Evaluates nodes for one request: how much of it each can take, and at what cost.
#pragma once

#include <optional>

#include "core/score/waste.h"
#include "core/select/strategy.h"

namespace ledger {

// The most that one node can give. Unless the demand is coupled, every smaller quota fits too.
struct NodeCapacity {
    NodeQuota most{};
    uint64_t cost = 0;
    Refusal refusal = Refusal::kNone;
    bool has_free_gpus = false;

    bool is_usable() const { return refusal == Refusal::kNone; }
};

struct Candidate {
    NodeIndex node = 0;
    bool required = false;
    bool has_victims = false;  // if so, `cost` is the cost of preempting them
    NodeQuota most{};
    // Nodes are ranked by these, in this order. NodeChooser sets group, shortfall and locality.
    uint64_t precedence = 0;
    uint32_t group = 0;
    uint32_t shortfall = 0;
    Time busy_until = kAlways;  // later is better
    uint64_t cost = 0;
    uint64_t locality = 0;
    double size = 0;  // the part of the job that it can hold; set only in trade_up()
};

class NodeEvaluator {
public:
    NodeEvaluator(const Scope& scope, const Request& request);
    NodeEvaluator(const NodeEvaluator&) = delete;
    NodeEvaluator& operator=(const NodeEvaluator&) = delete;

    const Scope& scope() const { return scope_; }
    const Request& request() const { return request_; }
    const Demand& demand() const { return demand_; }
    const Needs& needs() const { return needs_; }
    const View& view() const { return view_; }
    Overlap deepest_overlap() const { return reader_.deepest_overlap(); }
    // Whether the prefilter can rule out the nodes that lack cores at this overlap.
    bool prefilters_cores(Overlap overlap) const {
        return reader_.counted_depth(overlap).has_value();
    }
    bool has_exclusive_blocks() const { return !block_free_from_.empty(); }
    // Whether the job is kept within switches or blocks.
    bool follows_topology() const;

    // Sets the view for the calls below; call it again after its preemptees change.
    void set_view(const View& view);
    void set_time(Time time);

    NodeCapacity capacity(NodeIndex node);
    Candidate candidate(NodeIndex node, const NodeCapacity& capacity) const;
    std::vector<Candidate> candidates();
    // Sets the ranks that depend on the start time, which a will-run test learns only later.
    void rank_for_start(std::span<Candidate> candidates);
    // Whether one of the view's preemptees is on this node.
    bool loses_jobs(NodeIndex node) const;
    // The node cannot take any part of the job before this time.
    Time earliest_fit(NodeIndex node) const { return earliest_fit(node, needs_); }
    // The job as a whole cannot fit between the view's time and this time.
    Time earliest_joint_fit() const;
    // Reads the node only if its counters allow the quota.
    bool fits(NodeIndex node, const NodeQuota& quota);

    WorkBudget& budget() { return budget_; }

    // These stay valid until the next call for another node.
    NodeFit& fit(NodeIndex node);
    NodeFit& fit_with_gres(NodeIndex node);
    const AvailableResources& avail() const { return avail_; }

private:
    static constexpr NodeIndex kNoNode = kUnlimited;

    Needs needs_of(const NodeQuota& quota) const;
    Time earliest_fit(NodeIndex node, const Needs& needs) const;
    bool load(NodeIndex node, bool with_gres);
    NodeCapacity find_capacity(NodeIndex node, bool node_is_idle);
    uint64_t largest_fitting(size_t dimension, NodeQuota quota, const NodeQuota& most);
    uint64_t cost_of(const NodeCapacity& capacity, const NodeQuota& least, bool node_is_idle);
    void find_exclusive_blocks();
    Time block_free_from(NodeIndex node) const;

    const Scope& scope_;
    const Request& request_;
    const Demand demand_;
    const Scorer scorer_;
    const NodeQuota usual_quota_;
    const bool shuns_gpu_nodes_;
    AvailableReader reader_;
    WorkBudget budget_;
    NodeFit fit_;
    View view_;
    Needs needs_;
    AvailableResources avail_;
    NodeIndex loaded_ = kNoNode;
    // Two entries for each shape: for a node that is idle now, and for one that the view empties.
    std::vector<std::optional<NodeCapacity>> empty_node_capacities_;
    std::vector<Time> block_free_from_;
    // Neighbouring nodes mostly have one shape, and so charge the job alike.
    const Shape* surplus_shape_ = nullptr;
    uint64_t surplus_cpus_ = 0;
};

}  // namespace ledger
