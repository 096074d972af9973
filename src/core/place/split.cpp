#include "core/place/split.h"

namespace ledger {
namespace {

class Dealer {
public:
    Dealer(Survey& survey, std::span<Candidate* const> chosen, NodeSpread spread)
        : survey_(survey), spread_(spread), chosen_(chosen.begin(), chosen.end()) {
        if (spread_ != NodeSpread::kBlock) {
            std::sort(chosen_.begin(), chosen_.end(),
                      [](auto* a, auto* b) { return a->node < b->node; });
        }
        seats_.reserve(chosen_.size());
        for (const Candidate* candidate : chosen_) {
            seats_.push_back(
                {candidate->node, survey.demand().least_on(survey.request(), candidate->node)});
        }
    }

    std::vector<Seat> deal() && {
        const Request& request = survey_.request();
        for (size_t d = 1; d < survey_.demand().dimensions; ++d) deal(d, 1);
        if (spread_ == NodeSpread::kPlane) {
            deal(kTasks, std::max(1U, request.plane_size));
        } else if (left(kTasks) > 0) {
            // Whole cores at a time, so that no more of them are half used than need be.
            const uint32_t step = survey_.fit(seats_.front().node).tasks_per_core();
            fill_paid_cores();
            deal(kTasks, step);
        }
        return std::move(seats_);
    }

private:
    uint64_t left(size_t d) const {
        uint64_t dealt = 0;
        for (const Seat& seat : seats_) dealt += seat.share[d];
        return minus(survey_.demand().total[d], dealt);
    }

    // Raises each seat in turn towards its limit, until nothing is left.
    template <typename Limit>
    void raise(size_t d, Limit limit) {
        uint64_t undealt = left(d);
        for (size_t i = 0; i < seats_.size() && undealt > 0; ++i) {
            const uint64_t ceiling = std::min<uint64_t>(limit(seats_[i]), chosen_[i]->most[d]);
            const uint64_t more = std::min(undealt, minus(ceiling, seats_[i].share[d]));
            seats_[i].share[d] += more;
            undealt -= more;
        }
    }

    void fill_paid_cores() {
        const Request& request = survey_.request();
        // Whole sockets, or a core beside each device, are more than the tasks alone ask for.
        const bool rounds_up =
            !request.whole_node && (request.grain == Grain::kSocket ||
                                    (request.grain == Grain::kCore && survey_.demand().coupled));
        raise(kTasks, [&](const Seat& seat) -> uint64_t {
            NodeFit& fit = survey_.fit(seat.node);
            if (!rounds_up || fit.check(seat.share) != Refusal::kNone) {
                return fit.tasks_paid_for(seat.share);
            }
            return times(fit.footprint().cores / fit.cores_per_task(), fit.tasks_per_core());
        });
    }

    void deal(size_t d, uint64_t step) {
        if (spread_ != NodeSpread::kBlock) {
            const uint64_t level = highest_full_level(d, step);
            raise(d, [&](const Seat&) { return level; });
            raise(d, [&](const Seat&) { return level + step; });
        }
        raise(d, [](const Seat&) { return UINT64_MAX; });
    }

    // The largest multiple of `step` that every seat can be raised to, as far as it has room.
    uint64_t highest_full_level(size_t d, uint64_t step) const {
        const uint64_t total = survey_.demand().total[d];
        uint64_t low = 0;
        for (uint64_t high = total / step; low < high;) {
            const uint64_t rounds = high - (high - low) / 2;
            uint64_t dealt = 0;
            for (size_t i = 0; i < seats_.size(); ++i) {
                dealt += std::max(seats_[i].share[d], std::min(rounds * step, chosen_[i]->most[d]));
            }
            if (dealt <= total) {
                low = rounds;
            } else {
                high = rounds - 1;
            }
        }
        return low * step;
    }

    Survey& survey_;
    NodeSpread spread_;
    Choice chosen_;
    std::vector<Seat> seats_;
};

// None if a seat does not fit.
std::optional<uint64_t> cores_charged(Survey& survey, std::span<const Seat> seats) {
    uint64_t cores = 0;
    for (const Seat& seat : seats) {
        NodeFit& fit = survey.fit(seat.node);
        if (fit.check(seat.share) != Refusal::kNone) return std::nullopt;
        cores += fit.footprint().cores;
    }
    return cores;
}

}  // namespace

Seats split(Survey& survey, std::span<Candidate* const> chosen) {
    // Steps deal the tasks of --ntasks-per-gpu evenly, so the GPUs must lie that way too.
    const Request& request = survey.request();
    const NodeSpread asked = request.tasks_per_gpu != 0 ? NodeSpread::kCyclic : request.node_spread;
    std::vector<Seat> seats = Dealer(survey, chosen, asked).deal();
    if (!survey.demand().coupled) return seats;
    const std::optional<uint64_t> cores = cores_charged(survey, seats);
    if (asked != NodeSpread::kCyclic && chosen.size() > 1) {
        // Filling nodes in turn can leave one with many devices and few tasks. That may not fit, or
        // cost a core beside each device.
        std::vector<Seat> even = Dealer(survey, chosen, NodeSpread::kCyclic).deal();
        const std::optional<uint64_t> even_cores = cores_charged(survey, even);
        if (even_cores && (!cores || *even_cores < *cores)) return even;
    }
    return cores ? Seats(std::move(seats)) : std::nullopt;
}

}  // namespace ledger
