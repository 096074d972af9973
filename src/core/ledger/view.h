// The ledger as it would be later, or without some jobs. A view copies nothing.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "core/ledger/ledger.h"

namespace ledger {

enum class Departure : uint8_t { kStays, kSuspended, kGone };

// The jobs that a view treats as preempted. They are known by the address of their records in the
// ledger, so that telling whether a tenant departs does not read its record.
class Departures {
public:
    Departures(size_t node_count, size_t most_jobs)
        : slots_(std::bit_ceil(2 * most_jobs + 1)), touched_(node_count) {}

    void set(const Record& record, Departure departure) {
        Slot& slot = slots_[position_of(record)];
        slot.departure = departure;
        if (std::exchange(slot.record, &record) != nullptr) return;
        for (const Holding& holding : record.allocation.holdings()) touched_.set(holding.node);
    }
    Departure of(const Tenant& tenant) const {
        return slots_[position_of(tenant.record())].departure;
    }
    // Includes every node of a job that departs.
    const NodeSet& touched() const { return touched_; }

private:
    struct Slot {
        const Record* record = nullptr;
        Departure departure = Departure::kStays;
    };

    // Open addressing: backfill fills one of these with thousands of jobs for every call.
    size_t position_of(const Record& record) const {
        const size_t mask = slots_.size() - 1;
        size_t position = (std::hash<const Record*>{}(&record) * 0x9e3779b97f4a7c15 >> 32) & mask;
        while (slots_[position].record != nullptr && slots_[position].record != &record) {
            position = (position + 1) & mask;
        }
        return position;
    }

    std::vector<Slot> slots_;
    NodeSet touched_;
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
