#include "core/select/evaluator.h"

namespace ledger {
namespace {

// The low bits of a candidate's precedence, below those that come from NodeContext.
constexpr uint64_t kHasFreeGpus = 1;
constexpr uint64_t kSavedForBackfill = 2;
// The parts of a candidate's cost that outrank any waste: first distant devices, and then CPUs that
// are charged but not asked for, which can put the job over a limit.
constexpr uint64_t kStepOfNearness = uint64_t{1} << 62;
constexpr uint64_t kSurplusCpu = uint64_t{1} << 52;
constexpr uint64_t kMostSurplusCpus = kStepOfNearness / kSurplusCpu - 1;

Demand demand_within(const Scope& scope, const Request& request) {
    Demand demand(request, scope.ledger.cluster());
    if (demand.wanted_nodes > demand.min_nodes && request.order != NodeOrder::kSpread &&
        strategy_of(scope.topology).takes_fewest_nodes(scope))
        demand.wanted_nodes = demand.min_nodes;
    return demand;
}

}  // namespace

NodeEvaluator::NodeEvaluator(const Scope& scope, const Request& request)
    : scope_(scope),
      request_(request),
      demand_(demand_within(scope, request)),
      scorer_(scope.ledger),
      usual_quota_(demand_.failure == PlacementFailure::kNone
                       ? demand_.even_quota(demand_.wanted_nodes)
                       : NodeQuota{}),
      shuns_gpu_nodes_(scope.ledger.cluster().policy().minimize_waste && request.gres.empty() &&
                       request.order == NodeOrder::kBestFit &&
                       (!follows_topology() || demand_.max_nodes == 1)),
      reader_(scope.ledger, request),
      budget_(scope.ledger.cluster().node_count()),
      fit_(request, reader_.partition(), scope.ledger.cluster().policy(), budget_) {}

bool NodeEvaluator::follows_topology() const {
    return strategy_of(scope_.topology).confines(request_, scope_.ledger.cluster().policy());
}

void NodeEvaluator::set_view(const View& view) {
    view_ = view;
    loaded_ = kNoNode;
    needs_ = needs_of(demand_.least);
    empty_node_capacities_.assign(2 * scope_.ledger.cluster().shape_count(), std::nullopt);
    find_exclusive_blocks();
}

Needs NodeEvaluator::needs_of(const NodeQuota& quota) const {
    return ledger::needs_of(request_, quota, scope_.ledger.cluster(),
                            reader_.counted_depth(view_.overlap));
}

void NodeEvaluator::set_time(Time time) {
    view_.time = time;
    loaded_ = kNoNode;
}

void NodeEvaluator::find_exclusive_blocks() {
    block_free_from_.clear();
    const Ledger& ledger = scope_.ledger;
    if (view_.ideal || !strategy_of(scope_.topology).has_exclusive_domains()) return;
    if (!request_.whole_block && ledger.whole_block_jobs() == 0) return;
    const View untimed{.preemptees = view_.preemptees};
    for (const Domain& block : scope_.topology.domains()) {
        if (block.level > 0) break;
        Time& free_from = block_free_from_.emplace_back(kAlways);
        for (const NodeIndex node : block.nodes) {
            for (const NodeJob& node_job : ledger.node_jobs(node)) {
                const Record& record = node_job.record();
                if ((request_.whole_block || record.whole_block) && !record.suspended &&
                    untimed.fate_of(node_job) == JobFate::kStays) {
                    free_from = std::max(free_from, node_job.end);
                }
            }
        }
    }
}

Time NodeEvaluator::block_free_from(NodeIndex node) const {
    if (block_free_from_.empty()) return kAlways;
    const uint32_t block = scope_.topology.domain_at(0, node);
    return block == Topology::kNoDomain ? kAlways : block_free_from_[block];
}

bool NodeEvaluator::loses_jobs(NodeIndex node) const {
    return view_.preemptees != nullptr && view_.preemptees->any_from(node, scope_.ledger);
}

Time NodeEvaluator::earliest_fit(NodeIndex node, const Needs& needs) const {
    return std::max(block_free_from(node),
                    ledger::earliest_fit(scope_.ledger, needs, node,
                                         loses_jobs(node) ? view_.preemptees : nullptr));
}

bool NodeEvaluator::fits(NodeIndex node, const NodeQuota& quota) {
    return earliest_fit(node, needs_of(quota)) <= view_.time &&
           fit(node).check(quota) == Refusal::kNone;
}

Time NodeEvaluator::earliest_joint_fit() const {
    return ledger::earliest_joint_fit(scope_.ledger, needs_of(demand_.total), scope_.nodes,
                                      demand_.max_nodes, view_);
}

// Returns whether anything on the node is reserved.
bool NodeEvaluator::load(NodeIndex node, bool with_gres) {
    budget_.spend(1 + scope_.ledger.node_jobs(node).size() / 2);
    reader_.read(node, view_, with_gres, avail_);
    loaded_ = kNoNode;
    return !view_.ideal && scope_.context.withhold(node, view_, avail_);
}

NodeFit& NodeEvaluator::fit(NodeIndex node) {
    if (node != loaded_) {
        load(node, false);
        fit_.move_to(avail_);
        loaded_ = node;
    }
    return fit_;
}

NodeFit& NodeEvaluator::fit_with_gres(NodeIndex node) {
    load(node, true);
    fit_.move_to(avail_);
    loaded_ = node;
    return fit_;
}

NodeCapacity NodeEvaluator::capacity(NodeIndex node) {
    if (block_free_from(node) > view_.time) return {.refusal = Refusal::kBlockClaimed};
    const auto node_jobs = scope_.ledger.node_jobs(node);
    const bool idle = node_jobs.empty() || view_.ideal;
    const bool empty = idle || node_jobs.back().end <= view_.time;
    auto& known =
        empty_node_capacities_[2 * scope_.ledger.cluster().shape_index(node) + (idle ? 0 : 1)];
    // On the idle cluster, nothing but its hardware tells one node from another.
    if (view_.ideal && known) return *known;
    const bool reserved = load(node, false);
    if (!empty || reserved || !request_.tasks_by_node.empty()) return find_capacity(node, idle);
    if (!known) known = find_capacity(node, idle);
    return *known;
}

NodeCapacity NodeEvaluator::find_capacity(NodeIndex node, bool node_is_idle) {
    fit_.move_to(avail_);
    loaded_ = node;
    const NodeQuota least = demand_.least_on(request_, node);
    const NodeQuota most = demand_.most_on(request_, node);
    NodeCapacity capacity{least, 0, fit_.check(least, most), avail_.gpus > 0};
    if (!capacity.is_usable()) return capacity;
    for (size_t d = 0; d < demand_.dimensions; ++d)
        capacity.most[d] = largest_fitting(d, least, most);
    // With one dimension the bound can be made exact, which keeps searches short.
    while (demand_.coupled && demand_.dimensions == 1) {
        capacity.refusal = fit_.check(capacity.most);
        if (capacity.is_usable() || capacity.most[kTasks] == least[kTasks]) break;
        --capacity.most[kTasks];
    }
    if (capacity.is_usable()) capacity.cost = cost_of(capacity, least, node_is_idle);
    return capacity;
}

uint64_t NodeEvaluator::largest_fitting(size_t dimension, NodeQuota quota, const NodeQuota& most) {
    uint64_t fits = quota[dimension];
    uint64_t limit = most[dimension];
    if (dimension == kTasks && !request_.overcommit) {
        limit = std::min<uint64_t>(limit, fit_.free_cpus() / request_.cpus_per_task);
    }
    // The limit itself is by far the likeliest answer, so it is tried first.
    for (quota[dimension] = limit; fits < limit; quota[dimension] = limit - (limit - fits) / 2) {
        if (fit_.check(quota, most) == Refusal::kNone) {
            fits = quota[dimension];
        } else {
            limit = quota[dimension] - 1;
        }
    }
    return fits;
}

uint64_t NodeEvaluator::cost_of(const NodeCapacity& capacity, const NodeQuota& least,
                                bool node_is_idle) {
    if (request_.order == NodeOrder::kLeastLoaded) return kUnlimited - fit_.free_cpus();
    if (request_.order == NodeOrder::kFromEnd) return 0;
    NodeQuota usual = least;
    for (size_t d = 0; d < demand_.dimensions; ++d) {
        usual[d] = std::max(least[d], std::min(usual_quota_[d], capacity.most[d]));
    }
    // Nearness is ignored for a later start, because the job is placed again at that time.
    const bool is_near_wanted = !request_.gres.empty() && view_.time <= scope_.now;
    const Nearness nearness = is_near_wanted ? fit_.nearness_for(usual) : Nearness::kEachTask;
    if (surplus_shape_ != avail_.shape) {
        surplus_shape_ = avail_.shape;
        surplus_cpus_ = std::min(fit_.surplus_cpus(usual_quota_), kMostSurplusCpus);
    }
    const uint64_t cost =
        static_cast<uint64_t>(nearness) * kStepOfNearness | surplus_cpus_ * kSurplusCpu;
    if (!scope_.ledger.cluster().policy().minimize_waste) return cost;
    if (capacity.most != least && fit_.check(usual, capacity.most) != Refusal::kNone)
        fit_.check(least, capacity.most);
    return cost | scorer_.waste_of({fit_.free_cpus(), avail_.memory, avail_.gpus}, fit_.footprint(),
                                   avail_.shape->gpu_model(), node_is_idle);
}

Candidate NodeEvaluator::candidate(NodeIndex node, const NodeCapacity& capacity) const {
    Candidate candidate{.node = node, .most = capacity.most, .cost = capacity.cost};
    candidate.required = demand_.required_nodes != 0 && request_.required.test(node);
    if (candidate.required || view_.ideal) return candidate;
    candidate.precedence = scope_.context.precedence(node) << 2 |
                           (shuns_gpu_nodes_ && capacity.has_free_gpus ? kHasFreeGpus : 0);
    return candidate;
}

// A job that starts later goes where it leaves the shortest idle time before it. The nodes that
// come free sooner then stay open for long enough to be of use to other jobs.
void NodeEvaluator::rank_for_start(std::span<Candidate> candidates) {
    if (view_.ideal || view_.time <= scope_.now) return;
    const Policy& policy = scope_.ledger.cluster().policy();
    // With preemption, the cost of the victims matters more than idle time.
    const bool closes_gaps = policy.minimize_waste && request_.order == NodeOrder::kBestFit &&
                             view_.preemptees == nullptr;
    if (!closes_gaps && !policy.plan_on_busy_nodes) return;
    budget_.spend(candidates.size() / 8);
    for (Candidate& candidate : candidates) {
        const auto node_jobs = scope_.ledger.node_jobs(candidate.node);
        if (policy.plan_on_busy_nodes && node_jobs.empty() && !candidate.required)
            candidate.precedence |= kSavedForBackfill;
        if (!closes_gaps) continue;
        candidate.busy_until = std::max(node_jobs.empty() ? kAlways : node_jobs.back().end,
                                        scope_.context.planned_until(candidate.node, view_.time));
    }
}

std::vector<Candidate> NodeEvaluator::candidates() {
    const bool as_it_is = view_.time == kAlways && view_.preemptees == nullptr;
    const NodeSet sure =
        view_.ideal ? scope_.nodes : prefilter(scope_.ledger, needs_, scope_.nodes);
    const auto& next_release = scope_.ledger.counters().next_release;
    const auto might_serve = [&](NodeIndex node) {
        if (sure.test(node)) return true;
        const bool changes = next_release[node] <= view_.time || loses_jobs(node);
        return changes && earliest_fit(node) <= view_.time;
    };
    const NodeSet& nodes = as_it_is ? sure : scope_.nodes;
    budget_.spend(nodes.count() / 8);
    std::vector<Candidate> found;
    found.reserve(nodes.count());
    nodes.for_each([&](NodeIndex node) {
        if (!might_serve(node)) return;
        const NodeCapacity offered = capacity(node);
        if (offered.is_usable()) found.push_back(candidate(node, offered));
    });
    return found;
}

}  // namespace ledger
