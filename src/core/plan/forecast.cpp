#include "core/plan/forecast.h"

namespace ledger {
namespace {

// Walks forward through the times at which some node's offer can grow. Offers only grow as jobs
// end, so totals kept along the way tell when a pick is first worth trying.
class Sweep {
public:
    Sweep(Placer& placer, const Horizon& horizon)
        : placer_(placer), survey_(placer.survey()), horizon_(horizon), time_(horizon.first) {}

    std::optional<Placement> run() {
        if (!start()) return std::nullopt;
        // The totals can be enough long before a pick succeeds. Then ever more times are passed
        // over between tries, and the ones passed over are bisected.
        do {
            if (!supply_.covers(survey_.demand())) continue;
            if (passed_.size() < to_pass_ && has_next()) {
                passed_.push_back(time_);
                continue;
            }
            if (auto placement = pick_at(time_)) return earliest_of(passed_, *std::move(placement));
            passed_.clear();
            changes_.clear();
            to_pass_ = 2 * to_pass_ + 1;
            if (survey_.is_spent()) return stride_on();
            keeps_changes_ = true;
        } while (advance());
        return std::nullopt;
    }

private:
    static constexpr uint32_t kNoOffer = kUnlimited;
    static constexpr NodeIndex kNoNode = kUnlimited;

    struct Event {
        Time time;
        NodeIndex node;
        uint32_t candidate;
    };
    // A candidate as it was before `time`; none if it is new.
    struct Change {
        Time time;
        uint32_t candidate;
        std::optional<Candidate> before;
    };
    static constexpr auto is_later = [](const Event& a, const Event& b) { return a.time > b.time; };

    bool start() {
        const Scope& scope = survey_.scope();
        const NodeSet sure = sieve(scope.ledger, survey_.needs(), scope.nodes);
        // These offers are the costliest, and their totals say the least.
        if (survey_.demand().coupled && is_most_of_the_nodes(sure.count()) && !leap()) return false;
        const auto& next_release = scope.ledger.counters().next_release;
        events_.reserve(scope.nodes.count() + 1);
        scope.nodes.for_each([&](NodeIndex node) {
            // For most nodes this bound is all that is ever read.
            Event event{next_release[node], node, kNoOffer};
            if (sure.test(node) || event.time <= time_ || survey_.loses_jobs(node)) {
                event.time = update(event);
            }
            if (event.time != kNever) events_.push_back(event);
        });
        const Request& request = survey_.request();
        if (request.max_switches != 0 && request.switch_wait_ends > std::max(time_, scope.now)) {
            events_.push_back({request.switch_wait_ends, kNoNode, kNoOffer});
        }
        std::make_heap(events_.begin(), events_.end(), is_later);
        return true;
    }

    bool is_most_of_the_nodes(size_t count) const { return 2 * count > node_count_; }

    bool has_next() const {
        return !events_.empty() && events_.front().time <= horizon_.last &&
               events_.front().time != kNever;
    }

    bool advance() {
        if (!has_next()) return false;
        time_ = events_.front().time;
        survey_.look_at(time_);
        if (!has_leapt_ && is_most_of_the_nodes(offers_made_) && !leap()) return false;
        catch_up();
        return true;
    }

    void catch_up() {
        while (!events_.empty() && events_.front().time <= time_) {
            std::pop_heap(events_.begin(), events_.end(), is_later);
            Event& event = events_.back();
            event.time = event.node == kNoNode ? kNever : update(event);
            if (event.time == kNever) {
                events_.pop_back();
            } else {
                std::push_heap(events_.begin(), events_.end(), is_later);
            }
        }
    }

    // With the allowance spent nothing is bisected, so no offer is needed between two tries.
    std::optional<Placement> stride_on() {
        keeps_changes_ = false;
        uint64_t try_cost = 0;
        for (size_t stride = 4 * to_pass_; has_next(); stride = times(stride, 8)) {
            // A longer stride costs more than the last, and the final try is still to pay for.
            time_ = survey_.is_overdrawn(2 * try_cost) ? last_change() : change_after(stride);
            const uint64_t effort_before = survey_.effort();
            survey_.look_at(time_);
            catch_up();
            if (supply_.covers(survey_.demand())) {
                if (auto placement = pick_at(time_)) return placement;
            }
            try_cost = survey_.effort() - effort_before;
        }
        return std::nullopt;
    }

    // The time by which so many nodes have changed.
    Time change_after(size_t count) const {
        std::vector<Time> changes;
        for (const Event& event : events_) {
            if (event.time <= horizon_.last) changes.push_back(event.time);
        }
        if (count >= changes.size()) return last_change();
        std::ranges::nth_element(changes, changes.begin() + static_cast<ptrdiff_t>(count));
        return changes[count];
    }

    Time last_change() const {
        Time last = time_;
        const auto note = [&](Time time) {
            if (time <= horizon_.last && time != kNever) last = std::max(last, time);
        };
        for (const Event& event : events_) {
            note(event.time);
            if (event.node == kNoNode) continue;
            for (const Tenant& tenant : survey_.scope().ledger.tenants(event.node))
                note(tenant.end);
        }
        return last;
    }

    // A wide job would have each node read again for every job that ends on it. Once the sweep is
    // that costly, the counters are asked how far it can skip.
    bool leap() {
        has_leapt_ = true;
        const Time chance = survey_.first_joint_chance();
        if (chance == time_) return true;
        passed_.clear();
        to_pass_ = 0;
        time_ = chance;
        survey_.look_at(time_);
        return time_ <= horizon_.last && time_ != kNever;
    }

    // Brings one node's offer up to date, and returns when it can next grow.
    Time update(Event& event) {
        if (event.candidate == kNoOffer) {
            if (const Time chance = survey_.first_chance(event.node); chance > time_) return chance;
        }
        const Offer offer = survey_.offer(event.node);
        ++offers_made_;
        if (offer.stands()) {
            if (event.candidate == kNoOffer) {
                event.candidate = candidates_.size();
                candidates_.emplace_back();
                if (keeps_changes_) changes_.push_back({time_, event.candidate, std::nullopt});
            } else {
                if (keeps_changes_) {
                    changes_.push_back({time_, event.candidate, candidates_[event.candidate]});
                }
                supply_.remove(candidates_[event.candidate].most,
                               candidates_[event.candidate].required);
            }
            const Candidate& candidate = candidates_[event.candidate] =
                survey_.candidate(event.node, offer);
            supply_.add(candidate.most, candidate.required);
            const Demand& demand = survey_.demand();
            if (!demand.coupled && offer.most == demand.most) return kNever;
        }
        const auto tenants = survey_.scope().ledger.tenants(event.node);
        const auto next = std::partition_point(tenants.begin(), tenants.end(),
                                               [&](const Tenant& t) { return t.end <= time_; });
        return next == tenants.end() ? kNever : next->end;
    }

    // Picks from the offers as they stood at a time since the last failed try.
    std::optional<Placement> pick_at(Time time) {
        survey_.look_at(time);
        const auto by_node = [](const Candidate& a, const Candidate& b) { return a.node < b.node; };
        if (time == time_ && std::is_sorted(candidates_.begin(), candidates_.end(), by_node)) {
            return placer_.place_on(candidates_);
        }
        // Events refer to the candidates by position, so a copy is changed.
        std::vector<Candidate> offers = candidates_;
        for (auto undo = changes_.rbegin(); undo != changes_.rend() && undo->time > time; ++undo) {
            if (undo->before) {
                offers[undo->candidate] = *undo->before;
            } else {
                offers.pop_back();
            }
        }
        std::sort(offers.begin(), offers.end(), by_node);
        survey_.spend(offers.size());
        return placer_.place_on(offers);
    }

    Placement earliest_of(std::span<const Time> passed, Placement found) {
        while (!passed.empty() && !survey_.is_spent()) {
            const size_t middle = passed.size() / 2;
            if (auto earlier = pick_at(passed[middle])) {
                found = *std::move(earlier);
                passed = passed.first(middle);
            } else {
                passed = passed.subspan(middle + 1);
            }
        }
        return found;
    }

    Placer& placer_;
    Survey& survey_;
    const Horizon horizon_;
    Time time_;
    std::vector<Event> events_;
    std::vector<Candidate> candidates_;
    Supply supply_;
    const size_t node_count_ = survey_.scope().nodes.count();
    size_t offers_made_ = 0;
    bool has_leapt_ = false;
    std::vector<Time> passed_;
    size_t to_pass_ = 0;
    bool keeps_changes_ = false;
    std::vector<Change> changes_;
};

}  // namespace

std::optional<Placement> forecast(Placer& placer, const Horizon& horizon,
                                  const Departures* departures) {
    Survey& survey = placer.survey();
    if (survey.demand().failure != Failure::kNone) return std::nullopt;
    survey.look({horizon.first, departures, survey.deepest_overlap()});
    return Sweep(placer, horizon).run();
}

}  // namespace ledger
