// A request seen as quantities to divide among nodes.
#pragma once

#include <array>
#include <optional>

#include "core/fit/prefilter.h"
#include "core/model/reasons.h"

namespace ledger {

// A NodeQuota is one node's part of a job. Its dimensions are the tasks, and then the units of each
// job-wide GRES in the order of Request::gres.
constexpr size_t kMaxDimensions = 5;
constexpr size_t kTasks = 0;
using NodeQuota = std::array<uint64_t, kMaxDimensions>;

// A node and its part of the job.
struct NodeAssignment {
    NodeIndex node = 0;
    NodeQuota quota{};
};

struct Demand {
    Demand(const Request& request, const Cluster& cluster);

    PlacementFailure failure = PlacementFailure::kNone;
    size_t dimensions = 1;
    NodeQuota total{};  // the nodes' quotas add up to this
    NodeQuota least{};  // each quota lies between `least` and `most`
    NodeQuota most{};
    bool exact_tasks = false;  // otherwise the tasks may add up to more
    // Whether what a node can give of one dimension depends on the others. If so, a NodeCapacity is
    // only an upper bound, and every quota must be checked.
    bool coupled = false;
    uint32_t min_nodes = 1;
    uint32_t max_nodes = 1;
    uint32_t wanted_nodes = 1;
    uint32_t required_nodes = 0;

    NodeQuota least_on(const Request& request, NodeIndex node) const;
    NodeQuota most_on(const Request& request, NodeIndex node) const;
    // The part of one node when `nodes` divide the job evenly.
    NodeQuota even_quota(uint64_t nodes) const;
};

// The least that a node must have free for a quota. Without a depth, cores are left out.
Needs needs_of(const Request& request, const NodeQuota& quota, const Cluster& cluster,
               std::optional<uint32_t> depth);

// A single number for how much of `left` a node's capacity meets.
inline double coverage(const NodeQuota& capacity, const NodeQuota& left) {
    double sum = 0;
    for (size_t d = 0; d < kMaxDimensions; ++d) {
        if (left[d] == 0) continue;
        sum += static_cast<double>(std::min(capacity[d], left[d])) / static_cast<double>(left[d]);
    }
    return sum;
}

// The sum of the capacities of a set of nodes.
struct Supply {
    uint32_t nodes = 0;
    uint32_t required_nodes = 0;
    NodeQuota sum{};

    void add(const NodeQuota& quota, bool required) {
        ++nodes;
        required_nodes += required ? 1 : 0;
        for (size_t d = 0; d < kMaxDimensions; ++d) sum[d] += quota[d];
    }
    void remove(const NodeQuota& quota, bool required) {
        --nodes;
        required_nodes -= required ? 1 : 0;
        for (size_t d = 0; d < kMaxDimensions; ++d) sum[d] -= quota[d];
    }
    void add(const Supply& other) {
        nodes += other.nodes;
        required_nodes += other.required_nodes;
        for (size_t d = 0; d < kMaxDimensions; ++d) sum[d] += other.sum[d];
    }
    PlacementFailure shortfall(const Demand& demand) const {
        if (required_nodes < demand.required_nodes) return PlacementFailure::kRequiredNode;
        if (nodes < demand.min_nodes) return PlacementFailure::kTooFewNodes;
        for (size_t d = 0; d < demand.dimensions; ++d) {
            if (sum[d] < demand.total[d]) return PlacementFailure::kTooLittleInAll;
        }
        return PlacementFailure::kNone;
    }
    bool covers(const Demand& demand) const { return shortfall(demand) == PlacementFailure::kNone; }
    bool satisfies(const Demand& demand) const {
        return nodes >= demand.wanted_nodes && covers(demand);
    }
};

// The units of each GRES, and the tasks, that a quota stands for.
inline uint64_t units_of(const Request& request, size_t want, const NodeQuota& quota,
                         uint32_t sockets) {
    const GresWant& wanted = request.gres[want];
    if (wanted.per_node != 0) return wanted.per_node;
    if (wanted.per_socket != 0) return mul_sat(wanted.per_socket, sockets);
    if (wanted.per_task != 0) return mul_sat(wanted.per_task, quota[kTasks]);
    size_t dimension = 1;
    for (size_t w = 0; w < want; ++w) dimension += request.gres[w].is_job_wide() ? 1 : 0;
    return quota[dimension];
}

inline uint64_t tasks_of(const Request& request, const NodeQuota& quota) {
    if (request.tasks_per_gpu == 0) return quota[kTasks];
    uint64_t gpus = 0;
    for (size_t w = 0; w < request.gres.size(); ++w) {
        if (request.gres[w].is_gpu) gpus = add_sat(gpus, units_of(request, w, quota, 1));
    }
    return std::max<uint64_t>(1, mul_sat(gpus, request.tasks_per_gpu));
}

}  // namespace ledger
