// The ledger as it would be later, or without some jobs. A view copies nothing.
#pragma once

#include <algorithm>

#include "core/ledger/ledger.h"

namespace ledger {

enum class Departure : uint8_t { kStays, kSuspended, kGone };

// The jobs that a view treats as preempted.
class Departures {
public:
    struct Job {
        explicit Job(const Booking& booked) : booking(&booked), slot(booked.slot) {}

        const Booking* booking;
        Slot slot;  // the booking's, which is costly to read
    };

    // With a job for each node, it costs less to suspect every node than to read every job.
    Departures(const Ledger& ledger, size_t most_jobs)
        : departures_(ledger),
          touches_all_(most_jobs >= ledger.cluster().node_count()),
          touched_(touches_all_ ? NodeSet::all(ledger.cluster().node_count())
                                : NodeSet(ledger.cluster().node_count())) {}

    void set(Job job, Departure departure) {
        departures_[job.slot] = departure;
        if (touches_all_ || departure == Departure::kStays) return;
        const Allocation& allocation = job.booking->record.allocation;
        for (const Holding& held : allocation.holdings()) touched_.set(held.node);
    }
    Departure of(const Tenant& tenant) const { return departures_[tenant.slot]; }
    bool any_from(NodeIndex node, const Ledger& ledger) const {
        const auto departs = [&](const Tenant& tenant) { return of(tenant) != Departure::kStays; };
        return touched_.test(node) && std::ranges::any_of(ledger.tenants(node), departs);
    }

private:
    BySlot<Departure> departures_;
    bool touches_all_;
    NodeSet touched_;  // includes every node of a job that departs
};

// How far a job may go onto cores that others hold.
struct Overlap {
    // 0: idle cores only. 1: also those of jobs that would be suspended. n: also those that
    // fewer than n sharing jobs hold.
    uint32_t depth = 0;

    static constexpr Overlap none() { return {0}; }
    static constexpr Overlap any() { return {kUnlimited}; }
    auto operator<=>(const Overlap&) const = default;
};

struct View {
    Time time = kAlways;  // jobs that end by then are gone
    const Departures* departures = nullptr;
    Overlap overlap = Overlap::none();
    bool ideal = false;  // no jobs, no reservations, and all the hardware that is configured

    static View idle_cluster() { return {.time = kNever, .ideal = true}; }

    Departure departure_of(const Tenant& tenant) const {
        if (tenant.end <= time) return Departure::kGone;
        return departures == nullptr ? Departure::kStays : departures->of(tenant);
    }
};

}  // namespace ledger
