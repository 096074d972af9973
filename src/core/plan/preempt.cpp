#include "core/plan/preempt.h"

#include <tuple>

#include "core/plan/displaced.h"

namespace ledger {
namespace {

using Job = PreempteeSet::Job;

// The victims' jobs in the ledger, looked up once.
class VictimBookings {
public:
    VictimBookings(const Ledger& ledger, std::span<const Victim> victims) {
        bookings_.reserve(victims.size());
        firsts_.reserve(victims.size() + 1);
        for (const Victim& victim : victims) {
            for (const JobId id : victim.jobs) {
                if (const Booking* booking = ledger.find_booking(id))
                    bookings_.emplace_back(*booking);
            }
            firsts_.push_back(bookings_.size());
        }
    }

    std::span<const Job> of(size_t victim) const {
        return std::span(bookings_).subspan(firsts_[victim], firsts_[victim + 1] - firsts_[victim]);
    }
    bool any_is(size_t victim, const BySlot<bool>& marked) const {
        return std::ranges::any_of(of(victim), [&](Job job) { return marked[job.slot]; });
    }

private:
    std::vector<Job> bookings_;
    std::vector<uint32_t> firsts_{0};
};

class Preemptor {
public:
    Preemptor(Placer& placer, std::span<const Victim> candidates, Time time)
        : placer_(placer),
          evaluator_(placer.evaluator()),
          ledger_(evaluator_.scope().ledger),
          candidates_(candidates),
          bookings_(ledger_, candidates),
          preemptees_(std::make_unique<PreempteeSet>(ledger_, candidates.size())),
          view_{time, preemptees_.get(), evaluator_.deepest_overlap()},
          gone_(candidates.size()) {}

    std::optional<Preemption> run() {
        if (evaluator_.demand().failure != PlacementFailure::kNone || !take_lowest_ranks())
            return std::nullopt;
        std::optional<Placement> placement = place_on_cheapest_nodes();
        // A search that runs out of steps can miss on the cheapest nodes what it finds on others.
        if (!placement) placement = std::move(known_);
        if (!placement && placer_.failure() == PlacementFailure::kSearchLimit) {
            placement = placer_.place_as_viewed(view_);
        }
        if (!placement) return std::nullopt;
        put_back_on_the_better_nodes(*placement);
        put_back_by_moving(*placement);
        std::vector<size_t> victims;
        for (size_t victim = 0; victim < gone_.size(); ++victim) {
            if (gone_[victim]) victims.push_back(victim);
        }
        return Preemption{std::move(preemptees_), *std::move(placement), std::move(victims)};
    }

private:
    void set_gone(size_t victim, bool gone) {
        if (gone_[victim] == gone) return;
        evaluator_.budget().spend(work::kRankNode);
        gone_[victim] = gone;
        const JobFate fate = gone ? candidates_[victim].fate : JobFate::kStays;
        for (const Job job : bookings_.of(victim)) preemptees_->set(job, fate);
    }

    void take_up_to(uint64_t rank) {
        for (size_t i = 0; i < candidates_.size(); ++i) set_gone(i, candidates_[i].rank <= rank);
    }

    bool take_lowest_ranks() {
        std::vector<uint64_t> ranks;
        for (const Victim& victim : candidates_) ranks.push_back(victim.rank);
        std::sort(ranks.begin(), ranks.end());
        ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
        if (ranks.empty()) return false;
        // If the bisection is cut short, the highest ranks are still the first to be put back.
        size_t enough = ranks.size() - 1;
        uint64_t try_cost = 0;
        for (size_t low = 0; low < enough && !evaluator_.budget().is_spent(try_cost / 2);) {
            const uint64_t spent_before = evaluator_.budget().spent();
            const size_t middle = low + (enough - low) / 2;
            take_up_to(ranks[middle]);
            std::vector<Candidate> nodes = candidate_nodes();
            if (auto placement = placer_.place_on(nodes)) {
                known_ = std::move(placement);
                known_nodes_ = std::move(nodes);
                enough = middle;
            } else {
                low = middle + 1;
            }
            try_cost = evaluator_.budget().spent() - spent_before;
        }
        take_up_to(ranks[enough]);
        return true;
    }

    std::vector<Candidate> candidate_nodes() {
        evaluator_.set_view(view_);
        return evaluator_.candidates();
    }

    std::optional<Placement> place_on_cheapest_nodes() {
        evaluator_.set_view(view_);
        if (known_ && evaluator_.budget().is_overdrawn()) return std::move(known_);
        std::vector<Candidate> nodes = known_ ? std::move(known_nodes_) : candidate_nodes();
        if (evaluator_.budget().is_overdrawn()) return placer_.place_on(nodes);
        price(nodes);
        std::optional<Placement> preferred = placer_.place_on(nodes);
        const auto differ = [](auto& a, auto& b) { return a.rank.precedence != b.rank.precedence; };
        const bool is_ranked = std::ranges::adjacent_find(nodes, differ) != nodes.end();
        if (preferred && is_ranked && !evaluator_.budget().is_spent()) {
            for (Candidate& node : nodes) node.rank.precedence = {};
            unranked_ = placer_.place_on(nodes);
        }
        return preferred;
    }

    // A heavier node, or one that must boot, is better than a further victim.
    void put_back_on_the_better_nodes(Placement& placement) {
        if (!unranked_) return put_back_on_same_nodes(placement);
        const std::vector<bool> all_gone = gone_;
        const auto restore = [&](const std::vector<bool>& gone) {
            for (size_t victim = 0; victim < gone.size(); ++victim) set_gone(victim, gone[victim]);
            evaluator_.set_view(view_);
        };
        put_back_on_same_nodes(placement);
        const std::vector<bool> preferred = gone_;
        restore(all_gone);
        put_back_on_same_nodes(*unranked_);
        if (std::ranges::count(gone_, true) < std::ranges::count(preferred, true)) {
            placement = *std::move(unranked_);
        } else {
            restore(preferred);
        }
    }

    void price(std::span<Candidate> nodes) {
        const Demand& demand = evaluator_.demand();
        const NodeQuota usual = demand.even_quota(demand.wanted_nodes);
        for (Candidate& node : nodes) {
            NodeQuota quota = node.most;
            for (size_t d = 0; d < demand.dimensions; ++d) quota[d] = std::min(quota[d], usual[d]);
            node.rank.victims = node.rank.suitability = 0;
            for (const auto& job : displaced_.on({node.node, quota})) node.rank.victims += job.cost;
            if (evaluator_.request().whole_block)
                node.rank.victims += displaced_.cost_of_block(node.node);
        }
    }

    // The victims that are still marked as preempted, those most worth sparing first.
    std::vector<size_t> victims_by_merit(const Placement& placement) {
        BySlot<bool> likely(ledger_);
        for (const NodeAssignment& assignment : placement.assignments) {
            for (const auto& job : displaced_.on(assignment)) likely[job.slot] = true;
        }
        std::vector<std::tuple<uint64_t, bool, size_t>> order;
        for (size_t victim = 0; victim < gone_.size(); ++victim) {
            if (!gone_[victim]) continue;
            order.emplace_back(candidates_[victim].rank, !bookings_.any_is(victim, likely), victim);
        }
        std::sort(order.rbegin(), order.rend());
        std::vector<size_t> victims;
        victims.reserve(order.size());
        for (const auto& entry : order) victims.push_back(std::get<2>(entry));
        return victims;
    }

    bool assignments_still_fit(const Placement& placement, size_t returned) {
        const auto& assignments = placement.assignments;
        const auto fits = [&](const NodeAssignment& assignment) {
            return evaluator_.fits(assignment);
        };
        if (evaluator_.has_exclusive_blocks()) {
            evaluator_.set_view(view_);
            return std::all_of(assignments.begin(), assignments.end(), fits);
        }
        evaluator_.set_time(view_.time);
        for (const Job job : bookings_.of(returned)) {
            for (const Holding& holding : job.booking->record.allocation.holdings()) {
                const NodeAssignment* assignment = assignment_on_[holding.node];
                if (assignment != nullptr && !fits(*assignment)) return false;
            }
        }
        return true;
    }

    void put_back_on_same_nodes(const Placement& placement) {
        assignment_on_.assign(ledger_.cluster().node_count(), nullptr);
        for (const NodeAssignment& assignment : placement.assignments)
            assignment_on_[assignment.node] = &assignment;
        for (const size_t victim : victims_by_merit(placement)) {
            set_gone(victim, false);
            if (!assignments_still_fit(placement, victim)) set_gone(victim, true);
        }
    }

    // Spares victims by placing the job again. Each try is costly, so the budget may end it early.
    void put_back_by_moving(Placement& placement) {
        if (evaluator_.budget().is_spent()) return;
        const std::vector<size_t> victims = victims_by_merit(placement);
        PreempteeSet few(ledger_, victims.size());
        for (const size_t victim : victims) {
            for (const Job job : bookings_.of(victim)) few.set(job, candidates_[victim].fate);
        }
        *preemptees_ = std::move(few);
        for (const size_t victim : victims) {
            if (evaluator_.budget().is_spent()) break;
            set_gone(victim, false);
            if (auto moved = placer_.place_as_viewed(view_)) {
                placement = *std::move(moved);
            } else {
                set_gone(victim, true);
            }
        }
    }

    Placer& placer_;
    NodeEvaluator& evaluator_;
    const Ledger& ledger_;
    std::span<const Victim> candidates_;
    const VictimBookings bookings_;
    std::unique_ptr<PreempteeSet> preemptees_;
    View view_;
    std::vector<bool> gone_;
    std::vector<const NodeAssignment*> assignment_on_;  // by node; used by put_back_on_same_nodes()
    std::optional<Placement> known_;      // the placement at the lowest rank found to suffice
    std::vector<Candidate> known_nodes_;  // the candidates that known_ was chosen from
    std::optional<Placement> unranked_;   // if weight, health and power state counted for nothing
    DisplacedJobs displaced_{evaluator_};
};

}  // namespace

PreempteeSet without(const Ledger& ledger, std::span<const Victim> candidates) {
    PreempteeSet preemptees(ledger, candidates.size());
    for (const Victim& victim : candidates) {
        for (const JobId id : victim.jobs) {
            if (const Booking* booking = ledger.find_booking(id)) {
                preemptees.set(Job(*booking), victim.fate);
            }
        }
    }
    return preemptees;
}

std::optional<Preemption> preempt(Placer& placer, std::span<const Victim> candidates, Time time) {
    return Preemptor(placer, candidates, time).run();
}

}  // namespace ledger
