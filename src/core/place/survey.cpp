#include "core/place/survey.h"

namespace ledger {
namespace {

// The bits of a candidate's precedence that lie below the site's.
constexpr uint64_t kHasFreeGpus = 1;
constexpr uint64_t kSavedForBackfill = 2;
// The parts of its cost that outrank any waste: distant devices, and then CPUs that are charged
// for nothing, which can put the job over a limit.
constexpr uint64_t kStepOfNearness = uint64_t{1} << 62;
constexpr uint64_t kSurplusCpu = uint64_t{1} << 52;
constexpr uint64_t kMostSurplusCpus = kStepOfNearness / kSurplusCpu - 1;

// As under stock, a job in blocks gets the fewest nodes of its range.
Demand demand_within(const Scope& scope, const Request& request) {
    Demand demand(request, scope.ledger.cluster());
    if (demand.wanted_nodes > demand.min_nodes && request.order != NodeOrder::kSpread &&
        scope.has_blocks())
        demand.wanted_nodes = demand.min_nodes;
    return demand;
}

}  // namespace

Survey::Survey(const Scope& scope, const Request& request)
    : scope_(scope),
      request_(request),
      demand_(demand_within(scope, request)),
      scorer_(scope.ledger),
      usual_share_(demand_.failure == Failure::kNone ? demand_.even_share(demand_.wanted_nodes)
                                                     : Share{}),
      shuns_gpu_nodes_(scope.ledger.cluster().policy().minimize_waste && request.gres.empty() &&
                       request.order == NodeOrder::kBestFit &&
                       (!follows_topology() || demand_.max_nodes == 1)),
      reader_(scope.ledger, request),
      fit_(request, reader_.partition(), scope.ledger.cluster().policy()) {}

bool Survey::follows_topology() const {
    switch (scope_.topology.kind()) {
        case Topology::Kind::kFlat:
            return false;
        case Topology::Kind::kBlock:
            return true;
        case Topology::Kind::kTree:
        case Topology::Kind::kDragonfly:
            break;
    }
    if (request_.order == NodeOrder::kSpread || request_.node_spread == NodeSpread::kArbitrary)
        return false;
    if (request_.max_switches != 0) return true;
    return !request_.contiguous && request_.order == NodeOrder::kBestFit &&
           !scope_.ledger.cluster().policy().topology_optional;
}

uint64_t Survey::allowance() const {
    // Some 30 ms; more on clusters so large that a few looks at every node would use that up.
    constexpr uint64_t kStepsPerNode = 30;
    constexpr uint64_t kLeastNodes = 10'000;
    const uint64_t nodes = std::max<uint64_t>(kLeastNodes, scope_.ledger.cluster().node_count());
    return kStepsPerNode * nodes;
}

void Survey::look(const View& view) {
    view_ = view;
    loaded_ = kNoNode;
    needs_ = needs_of(demand_.least);
    empty_node_offers_.assign(2 * scope_.ledger.cluster().shape_count(), std::nullopt);
    find_block_claims();
}

Needs Survey::needs_of(const Share& share) const {
    return ledger::needs_of(request_, share, scope_.ledger.cluster(),
                            reader_.counted_depth(view_.overlap));
}

void Survey::look_at(Time time) {
    view_.time = time;
    loaded_ = kNoNode;
}

void Survey::find_block_claims() {
    block_free_from_.clear();
    const Ledger& ledger = scope_.ledger;
    if (view_.ideal || scope_.topology.kind() != Topology::Kind::kBlock) return;
    if (!request_.whole_block && ledger.whole_block_jobs() == 0) return;
    const View untimed{.departures = view_.departures};
    for (const Domain& block : scope_.topology.domains()) {
        if (block.level > 0) break;
        Time& free_from = block_free_from_.emplace_back(kAlways);
        for (const NodeIndex node : block.nodes) {
            for (const Tenant& tenant : ledger.tenants(node)) {
                const Record& record = tenant.record();
                if ((request_.whole_block || record.whole_block) && !record.suspended &&
                    untimed.departure_of(tenant) == Departure::kStays) {
                    free_from = std::max(free_from, tenant.end);
                }
            }
        }
    }
}

Time Survey::block_free_from(NodeIndex node) const {
    if (block_free_from_.empty()) return kAlways;
    const uint32_t block = scope_.topology.domain_at(0, node);
    return block == Topology::kNoDomain ? kAlways : block_free_from_[block];
}

bool Survey::loses_jobs(NodeIndex node) const {
    return view_.departures != nullptr && view_.departures->any_from(node, scope_.ledger);
}

Time Survey::first_chance(NodeIndex node, const Needs& needs) const {
    return std::max(block_free_from(node),
                    ledger::first_chance(scope_.ledger, needs, node,
                                         loses_jobs(node) ? view_.departures : nullptr));
}

bool Survey::fits(NodeIndex node, const Share& share) {
    return first_chance(node, needs_of(share)) <= view_.time &&
           fit(node).check(share) == Refusal::kNone;
}

Time Survey::first_joint_chance() const {
    return ledger::first_joint_chance(scope_.ledger, needs_of(demand_.total), scope_.nodes,
                                      demand_.max_nodes, view_);
}

// Returns whether anything on the node is reserved.
bool Survey::load(NodeIndex node, bool with_gres) {
    spend(1 + scope_.ledger.tenants(node).size() / 2);
    reader_.read(node, view_, with_gres, vacancy_);
    loaded_ = kNoNode;
    return !view_.ideal && scope_.site.withhold(node, view_, vacancy_);
}

NodeFit& Survey::fit(NodeIndex node) {
    if (node != loaded_) {
        load(node, false);
        fit_.move_to(vacancy_);
        loaded_ = node;
    }
    return fit_;
}

NodeFit& Survey::fit_with_gres(NodeIndex node) {
    load(node, true);
    fit_.move_to(vacancy_);
    loaded_ = node;
    return fit_;
}

Offer Survey::offer(NodeIndex node) {
    if (block_free_from(node) > view_.time) return {.refusal = Refusal::kBlockClaimed};
    const auto tenants = scope_.ledger.tenants(node);
    const bool idle = tenants.empty() || view_.ideal;
    const bool empty = idle || tenants.back().end <= view_.time;
    const bool reserved = load(node, false);
    if (!empty || reserved || !request_.tasks_by_node.empty()) return make_offer(node, idle);
    auto& known =
        empty_node_offers_[2 * scope_.ledger.cluster().shape_index(node) + (idle ? 0 : 1)];
    if (!known) known = make_offer(node, idle);
    return *known;
}

Offer Survey::make_offer(NodeIndex node, bool node_is_idle) {
    fit_.move_to(vacancy_);
    loaded_ = node;
    const Share least = demand_.least_on(request_, node);
    const Share most = demand_.most_on(request_, node);
    Offer offer{least, 0, fit_.check(least, most), vacancy_.gpus > 0};
    if (!offer.stands()) return offer;
    for (size_t d = 0; d < demand_.dimensions; ++d) offer.most[d] = largest_fitting(d, least, most);
    // With one dimension the bound can be made exact, which keeps searches short.
    while (demand_.coupled && demand_.dimensions == 1) {
        offer.refusal = fit_.check(offer.most);
        if (offer.stands() || offer.most[kTasks] == least[kTasks]) break;
        --offer.most[kTasks];
    }
    if (offer.stands()) offer.cost = cost_of(offer, least, node_is_idle);
    return offer;
}

uint64_t Survey::largest_fitting(size_t dimension, Share share, const Share& most) {
    uint64_t fits = share[dimension];
    uint64_t limit = most[dimension];
    if (dimension == kTasks && !request_.overcommit) {
        limit = std::min<uint64_t>(limit, fit_.free_cpus() / request_.cpus_per_task);
    }
    // The limit itself is by far the likeliest answer, so it is tried first.
    for (share[dimension] = limit; fits < limit; share[dimension] = limit - (limit - fits) / 2) {
        if (fit_.check(share, most) == Refusal::kNone) {
            fits = share[dimension];
        } else {
            limit = share[dimension] - 1;
        }
    }
    return fits;
}

uint64_t Survey::cost_of(const Offer& offer, const Share& least, bool node_is_idle) {
    if (request_.order == NodeOrder::kLeastLoaded) return kUnlimited - fit_.free_cpus();
    if (request_.order == NodeOrder::kFromEnd) return 0;
    Share usual = least;
    for (size_t d = 0; d < demand_.dimensions; ++d) {
        usual[d] = std::max(least[d], std::min(usual_share_[d], offer.most[d]));
    }
    // A job that starts later is placed afresh then.
    const Nearness nearness =
        view_.time <= scope_.now ? fit_.nearness_for(usual) : Nearness::kEachTask;
    const uint64_t cost = static_cast<uint64_t>(nearness) * kStepOfNearness |
                          std::min(fit_.surplus_cpus(usual_share_), kMostSurplusCpus) * kSurplusCpu;
    if (!scope_.ledger.cluster().policy().minimize_waste) return cost;
    if (offer.most != least && fit_.check(usual, offer.most) != Refusal::kNone)
        fit_.check(least, offer.most);
    return cost | scorer_.waste_of({fit_.free_cpus(), vacancy_.memory, vacancy_.gpus},
                                   fit_.footprint(), vacancy_.shape->gpu_model(), node_is_idle);
}

Candidate Survey::candidate(NodeIndex node, const Offer& offer) const {
    Candidate candidate{.node = node, .most = offer.most, .cost = offer.cost};
    candidate.required = demand_.required_nodes != 0 && request_.required.test(node);
    if (candidate.required || view_.ideal) return candidate;
    candidate.precedence = scope_.site.precedence(node) << 2 |
                           (shuns_gpu_nodes_ && offer.has_free_gpus ? kHasFreeGpus : 0);
    return candidate;
}

// A job that starts later goes where it leaves the shortest idle time before it. The nodes that
// come free sooner then stay open for long enough to be of use to other jobs.
void Survey::rank_for_start(std::span<Candidate> candidates) {
    if (view_.ideal || view_.time <= scope_.now) return;
    const Policy& policy = scope_.ledger.cluster().policy();
    // With victims, what they lose counts for more.
    const bool closes_gaps = policy.minimize_waste && request_.order == NodeOrder::kBestFit &&
                             view_.departures == nullptr;
    if (!closes_gaps && !policy.plan_on_busy_nodes) return;
    spend(candidates.size() / 8);
    for (Candidate& candidate : candidates) {
        const auto tenants = scope_.ledger.tenants(candidate.node);
        if (policy.plan_on_busy_nodes && tenants.empty() && !candidate.required)
            candidate.precedence |= kSavedForBackfill;
        if (!closes_gaps) continue;
        candidate.busy_until = std::max(tenants.empty() ? kAlways : tenants.back().end,
                                        scope_.site.promised_until(candidate.node, view_.time));
    }
}

std::vector<Candidate> Survey::candidates() {
    const bool as_it_is = view_.time == kAlways && view_.departures == nullptr;
    const NodeSet sure = view_.ideal ? scope_.nodes : sieve(scope_.ledger, needs_, scope_.nodes);
    const auto& next_release = scope_.ledger.counters().next_release;
    const auto might_serve = [&](NodeIndex node) {
        if (sure.test(node)) return true;
        const bool changes = next_release[node] <= view_.time || loses_jobs(node);
        return changes && first_chance(node) <= view_.time;
    };
    const NodeSet& nodes = as_it_is ? sure : scope_.nodes;
    spend(nodes.count() / 8);
    std::vector<Candidate> found;
    found.reserve(nodes.count());
    nodes.for_each([&](NodeIndex node) {
        if (!might_serve(node)) return;
        const Offer offered = offer(node);
        if (offered.stands()) found.push_back(candidate(node, offered));
    });
    return found;
}

}  // namespace ledger
