// Every preference among the nodes that fit a job, by name. In each struct an earlier member
// outranks all later ones, and a lower value is better.
#pragma once

#include "core/fit/node_fit.h"

namespace ledger {

// Packs scores into one number that compares as they do in order. A score that is too large for
// its bits counts as the largest that fits.
class ScoreKey {
public:
    constexpr ScoreKey then(uint64_t score, uint32_t bits) const {
        ScoreKey key;
        key.value_ = value_ << bits | std::min(score, low_bits(bits));
        return key;
    }
    constexpr uint64_t value() const { return value_; }

private:
    uint64_t value_ = 0;
};

// What slurmctld knows of a node.
struct Standing {
    uint64_t suspicion = 0;  // it has lost jobs or devices lately
    uint64_t weight = 0;     // with slurmctld's marks for a node that must boot
    uint64_t readiness = 0;  // up, completing, booting or powered down

    constexpr uint64_t key() const {
        return ScoreKey().then(suspicion, 16).then(weight, 36).then(readiness, 2).value();
    }
};

// No node is used while those of a lower precedence will do, whatever the topology.
struct Precedence {
    uint64_t standing : 62 = 0;
    bool is_saved_for_backfill : 1 = false;  // idle, under bf_busy_nodes
    bool has_unwanted_gpus : 1 = false;

    constexpr uint64_t key() const {
        return ScoreKey()
            .then(standing, 62)
            .then(is_saved_for_backfill, 1)
            .then(has_unwanted_gpus, 1)
            .value();
    }
    constexpr bool operator==(const Precedence& other) const { return key() == other.key(); }
    constexpr auto operator<=>(const Precedence& other) const { return key() <=> other.key(); }
};

// How well the job's usual quota suits one node.
struct Suitability {
    Nearness nearness = Nearness::kEachTask;
    uint64_t surplus_cpus = 0;  // charged but not asked for, which can put the job over a limit
    uint64_t lost_gpus = 0;     // see WasteScorer::lost_gpus()
    bool is_idle = false;
    uint64_t gpus_left = 0;
    uint64_t cpus_left = 0;

    constexpr uint64_t key() const {
        return ScoreKey()
            .then(static_cast<uint64_t>(nearness), 2)
            .then(surplus_cpus, 10)
            .then(lost_gpus, 16)
            .then(is_idle, 1)
            .then(gpus_left, 16)
            .then(cpus_left, 16)
            .value();
    }
};

struct Rank {
    Precedence precedence;
    uint32_t group = 0;      // the turn of its switch or block
    uint32_t shortfall = 0;  // how far it is from holding an even part of the job
    uint64_t idle_gap = 0;   // how long it would stand idle before a later start
    uint64_t victims = 0;    // the cost of the jobs that must be preempted on it
    uint64_t suitability = 0;
    uint64_t locality = 0;  // set by the topology

    constexpr bool operator<(const Rank& other) const {
        if (precedence != other.precedence) return precedence < other.precedence;
        if (group != other.group) return group < other.group;
        if (shortfall != other.shortfall) return shortfall < other.shortfall;
        if (idle_gap != other.idle_gap) return idle_gap < other.idle_gap;
        if (victims != other.victims) return victims < other.victims;
        if (suitability != other.suitability) return suitability < other.suitability;
        return locality < other.locality;
    }
    bool operator==(const Rank&) const = default;
};

}  // namespace ledger
