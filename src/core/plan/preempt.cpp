#include "core/plan/preempt.h"

#include <tuple>

#include "core/plan/displaced.h"

namespace ledger {
namespace {

using Job = Departures::Job;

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
          survey_(placer.survey()),
          ledger_(survey_.scope().ledger),
          candidates_(candidates),
          bookings_(ledger_, candidates),
          departures_(std::make_unique<Departures>(ledger_, candidates.size())),
          view_{time, departures_.get(), survey_.deepest_overlap()},
          gone_(candidates.size()) {}

    std::optional<Preemption> run() {
        if (survey_.demand().failure != Failure::kNone || !take_lowest_ranks()) return std::nullopt;
        std::optional<Placement> placement = place_on_cheapest_nodes();
        // A search that runs out of steps can miss on the cheapest nodes what it finds on others.
        if (!placement) placement = std::move(known_);
        if (!placement && placer_.failure() == Failure::kSearchLimit) {
            placement = placer_.place_as_viewed(view_);
        }
        if (!placement) return std::nullopt;
        put_back_on_same_seats(*placement);
        put_back_by_moving(*placement);
        std::vector<size_t> victims;
        for (size_t victim = 0; victim < gone_.size(); ++victim) {
            if (gone_[victim]) victims.push_back(victim);
        }
        return Preemption{std::move(departures_), *std::move(placement), std::move(victims)};
    }

private:
    void set_gone(size_t victim, bool gone) {
        if (gone_[victim] == gone) return;
        survey_.spend(1);
        gone_[victim] = gone;
        const Departure departure = gone ? candidates_[victim].departure : Departure::kStays;
        for (const Job job : bookings_.of(victim)) departures_->set(job, departure);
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
        for (size_t low = 0; low < enough && !survey_.is_spent(try_cost / 2);) {
            const uint64_t effort_before = survey_.effort();
            const size_t middle = low + (enough - low) / 2;
            take_up_to(ranks[middle]);
            std::vector<Candidate> nodes = offers();
            if (auto placement = placer_.place_on(nodes)) {
                known_ = std::move(placement);
                known_offers_ = std::move(nodes);
                enough = middle;
            } else {
                low = middle + 1;
            }
            try_cost = survey_.effort() - effort_before;
        }
        take_up_to(ranks[enough]);
        return true;
    }

    std::vector<Candidate> offers() {
        survey_.look(view_);
        return survey_.candidates();
    }

    std::optional<Placement> place_on_cheapest_nodes() {
        survey_.look(view_);
        if (known_ && survey_.is_overdrawn()) return std::move(known_);
        std::vector<Candidate> nodes = known_ ? std::move(known_offers_) : offers();
        if (survey_.is_overdrawn()) return placer_.place_on(nodes);
        price(nodes);
        std::optional<Placement> preferred = placer_.place_on(nodes);
        const auto differ = [](auto& a, auto& b) { return a.precedence != b.precedence; };
        if (!preferred || survey_.is_spent() ||
            std::ranges::adjacent_find(nodes, differ) == nodes.end())
            return preferred;
        // A heavier node, or one that must boot, is better than a further victim.
        for (Candidate& node : nodes) node.precedence = 0;
        std::optional<Placement> cheapest = placer_.place_on(nodes);
        const bool spares_a_job =
            cheapest && cost_of(*cheapest, nodes) + kCostOfJob / 2 < cost_of(*preferred, nodes);
        return spares_a_job ? cheapest : preferred;
    }

    static uint64_t cost_of(const Placement& placement, std::span<const Candidate> nodes) {
        uint64_t cost = 0;
        for (const Seat& seat : placement.seats)
            cost += std::ranges::lower_bound(nodes, seat.node, {}, &Candidate::node)->cost;
        return cost;
    }

    void price(std::span<Candidate> nodes) {
        const Demand& demand = survey_.demand();
        const Share usual = demand.even_share(demand.wanted_nodes);
        for (Candidate& node : nodes) {
            Share share = node.most;
            for (size_t d = 0; d < demand.dimensions; ++d) share[d] = std::min(share[d], usual[d]);
            node.cost = 0;
            for (const auto& job : displaced_.on({node.node, share})) node.cost += job.cost;
            if (survey_.request().whole_block) node.cost += displaced_.cost_of_block(node.node);
            node.has_victims = node.cost != 0;
        }
    }

    // The victims still gone, those most worth sparing first.
    std::vector<size_t> victims_by_merit(const Placement& placement) {
        BySlot<bool> likely(ledger_);
        for (const Seat& seat : placement.seats) {
            for (const auto& job : displaced_.on(seat)) likely[job.slot] = true;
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

    bool seats_still_fit(const Placement& placement, size_t returned) {
        const auto& seats = placement.seats;
        const auto fits = [&](const Seat& seat) { return survey_.fits(seat.node, seat.share); };
        if (survey_.has_block_claims()) {
            survey_.look(view_);
            return std::all_of(seats.begin(), seats.end(), fits);
        }
        survey_.look_at(view_.time);
        for (const Job job : bookings_.of(returned)) {
            for (const Holding& holding : job.booking->record.allocation.holdings()) {
                const Seat* seat = seat_on_[holding.node];
                if (seat != nullptr && !fits(*seat)) return false;
            }
        }
        return true;
    }

    void put_back_on_same_seats(const Placement& placement) {
        seat_on_.assign(ledger_.cluster().node_count(), nullptr);
        for (const Seat& seat : placement.seats) seat_on_[seat.node] = &seat;
        for (const size_t victim : victims_by_merit(placement)) {
            set_gone(victim, false);
            if (!seats_still_fit(placement, victim)) set_gone(victim, true);
        }
    }

    // Each try is a whole decision, so with very many victims only the first get one.
    void put_back_by_moving(Placement& placement) {
        if (survey_.is_spent()) return;
        const std::vector<size_t> victims = victims_by_merit(placement);
        Departures few(ledger_, victims.size());
        for (const size_t victim : victims) {
            for (const Job job : bookings_.of(victim)) few.set(job, candidates_[victim].departure);
        }
        *departures_ = std::move(few);
        for (const size_t victim : victims) {
            if (survey_.is_spent()) break;
            set_gone(victim, false);
            if (auto moved = placer_.place_as_viewed(view_)) {
                placement = *std::move(moved);
            } else {
                set_gone(victim, true);
            }
        }
    }

    Placer& placer_;
    Survey& survey_;
    const Ledger& ledger_;
    std::span<const Victim> candidates_;
    const VictimBookings bookings_;
    std::unique_ptr<Departures> departures_;
    View view_;
    std::vector<bool> gone_;
    std::vector<const Seat*> seat_on_;     // by node, while victims are put back on the same seats
    std::optional<Placement> known_;       // at the lowest rank that was found to do
    std::vector<Candidate> known_offers_;  // that it was picked from
    DisplacedJobs displaced_{survey_};
};

}  // namespace

Departures without(const Ledger& ledger, std::span<const Victim> candidates) {
    Departures departures(ledger, candidates.size());
    for (const Victim& victim : candidates) {
        for (const JobId id : victim.jobs) {
            if (const Booking* booking = ledger.find_booking(id)) {
                departures.set(Job(*booking), victim.departure);
            }
        }
    }
    return departures;
}

std::optional<Preemption> preempt(Placer& placer, std::span<const Victim> candidates, Time time) {
    return Preemptor(placer, candidates, time).run();
}

}  // namespace ledger
