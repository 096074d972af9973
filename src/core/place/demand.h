// A request seen as quantities to divide among nodes.
#pragma once

#include <array>
#include <optional>

#include "core/explain/refusal.h"
#include "core/ledger/sieve.h"

namespace ledger {

// Tasks, then the units of each job-wide GRES in the order of Request::gres.
constexpr size_t kMaxDimensions = 5;
constexpr size_t kTasks = 0;
using Share = std::array<uint64_t, kMaxDimensions>;

// A node and its part of the job.
struct Seat {
    NodeIndex node = 0;
    Share share{};
};

struct Demand {
    Demand(const Request& request, const Cluster& cluster);

    Failure failure = Failure::kNone;
    size_t dimensions = 1;
    Share total{};  // the shares add up to this
    Share least{};  // and each lies between these
    Share most{};
    bool exact_tasks = false;  // otherwise the tasks may add up to more
    // Whether what a node can give of one dimension depends on the others. If so, an offer is
    // only an upper bound, and every share is checked.
    bool coupled = false;
    uint32_t min_nodes = 1;
    uint32_t max_nodes = 1;
    uint32_t wanted_nodes = 1;
    uint32_t required_nodes = 0;

    Share least_on(const Request& request, NodeIndex node) const;
    Share most_on(const Request& request, NodeIndex node) const;
    // The part of one node when `nodes` divide the job evenly.
    Share even_share(uint64_t nodes) const;
};

// What a share takes at the least. With no depth, the needs say nothing of cores.
Needs needs_of(const Request& request, const Share& share, const Cluster& cluster,
               std::optional<uint32_t> depth);

// What a set of nodes offers in all.
struct Supply {
    uint32_t nodes = 0;
    uint32_t required_nodes = 0;
    Share sum{};

    void add(const Share& share, bool required) {
        ++nodes;
        required_nodes += required ? 1 : 0;
        for (size_t d = 0; d < kMaxDimensions; ++d) sum[d] += share[d];
    }
    void remove(const Share& share, bool required) {
        --nodes;
        required_nodes -= required ? 1 : 0;
        for (size_t d = 0; d < kMaxDimensions; ++d) sum[d] -= share[d];
    }
    void add(const Supply& other) {
        nodes += other.nodes;
        required_nodes += other.required_nodes;
        for (size_t d = 0; d < kMaxDimensions; ++d) sum[d] += other.sum[d];
    }
    Failure shortfall(const Demand& demand) const {
        if (required_nodes < demand.required_nodes) return Failure::kRequiredNode;
        if (nodes < demand.min_nodes) return Failure::kTooFewNodes;
        for (size_t d = 0; d < demand.dimensions; ++d) {
            if (sum[d] < demand.total[d]) return Failure::kTooLittleInAll;
        }
        return Failure::kNone;
    }
    bool covers(const Demand& demand) const { return shortfall(demand) == Failure::kNone; }
    bool satisfies(const Demand& demand) const {
        return nodes >= demand.wanted_nodes && covers(demand);
    }
};

// The units of each GRES, and the tasks, that a share stands for.
inline uint64_t units_of(const Request& request, size_t want, const Share& share,
                         uint32_t sockets) {
    const GresWant& wanted = request.gres[want];
    if (wanted.per_node != 0) return wanted.per_node;
    if (wanted.per_socket != 0) return times(wanted.per_socket, sockets);
    if (wanted.per_task != 0) return times(wanted.per_task, share[kTasks]);
    size_t dimension = 1;
    for (size_t w = 0; w < want; ++w) dimension += request.gres[w].is_job_wide() ? 1 : 0;
    return share[dimension];
}

inline uint64_t tasks_of(const Request& request, const Share& share) {
    if (request.tasks_per_gpu == 0) return share[kTasks];
    uint64_t gpus = 0;
    for (size_t w = 0; w < request.gres.size(); ++w) {
        if (request.gres[w].is_gpu) gpus = plus(gpus, units_of(request, w, share, 1));
    }
    return std::max<uint64_t>(1, times(gpus, request.tasks_per_gpu));
}

}  // namespace ledger
