#include "core/fit/demand.h"

namespace ledger {
namespace {

void add_tasks(const Request& request, const Cluster& cluster, Demand& demand) {
    uint64_t& least = demand.least[kTasks];
    uint64_t& most = demand.most[kTasks];
    least = most = 1;
    if (request.tasks_per_gpu != 0 || !request.tasks_by_node.empty()) return;
    most = request.overcommit ? kUnlimited
                              : std::max(1U, cluster.largest().cpus / request.cpus_per_task);
    demand.exact_tasks = request.tasks != 0;
    demand.total[kTasks] = demand.exact_tasks ? request.tasks : request.min_tasks;
    if (demand.exact_tasks) demand.max_nodes = std::min(demand.max_nodes, request.tasks);
    if (request.tasks_per_node == 0) return;
    if (!demand.exact_tasks) {
        least = most = request.tasks_per_node;
        return;
    }
    // Users who give both counts expect full nodes, not the same tasks scattered over more,
    // unless the job's GRES lie on more.
    const uint32_t full_nodes = divide_up(request.tasks, request.tasks_per_node);
    const uint32_t asked = std::max({demand.wanted_nodes, demand.min_nodes, full_nodes});
    const bool by_gres = std::ranges::any_of(request.gres, &GresWant::is_job_wide);
    if (most >= request.tasks_per_node && !by_gres)
        demand.max_nodes = std::min(demand.max_nodes, asked);
    most = std::min<uint64_t>(most, request.tasks_per_node);
}

// A step distributes its tasks evenly over the nodes, as far as their CPUs go, and ignores GPUs. So
// where a node can have a spare CPU, --ntasks-per-gpu holds only if the GPUs are even too.
bool tasks_can_stray(const Request& request, const Cluster& cluster) {
    if (request.tasks_per_gpu == 0 || request.whole_node) return false;
    if (request.min_nodes != request.max_nodes || request.max_nodes < 2) return false;
    // Stock also divides the GPUs unevenly for a job that sets its own task layout.
    if (request.tasks_per_core != 0 || request.tasks_per_socket != 0) return false;
    const bool uses_threads = request.threads_per_core != 1;
    const uint64_t cpus = mul_sat(request.tasks_per_gpu, request.cpus_per_task);
    return request.cr_type == ConsumableResource::kSocket ||
           (request.cr_type == ConsumableResource::kCore && uses_threads &&
            cpus % cluster.largest().threads != 0);
}

void add_gres(const Request& request, const Cluster& cluster, Demand& demand) {
    for (const GresWant& want : request.gres) {
        if (want.per_socket != 0 && want.per_job != 0) {
            const uint64_t per_node = mul_sat(want.per_socket, std::max(1U, request.min_sockets));
            demand.min_nodes = std::clamp<uint64_t>(divide_up(want.per_job, per_node),
                                                    demand.min_nodes, kUnlimited);
        }
        if (!want.is_job_wide()) continue;
        if (demand.dimensions == kMaxDimensions) {
            demand.failure = PlacementFailure::kTooManyGresTypes;
            return;
        }
        const size_t d = demand.dimensions++;
        demand.total[d] = want.per_job;
        demand.least[d] = 1;
        demand.most[d] = std::max<uint64_t>(1, cluster.most_of(want.kind));
        demand.max_nodes = std::min<uint64_t>(demand.max_nodes, want.per_job);
        if (want.is_gpu && tasks_can_stray(request, cluster)) {
            demand.least[d] = std::max<uint64_t>(1, want.per_job / request.max_nodes);
            demand.most[d] = std::min(demand.most[d], divide_up(want.per_job, request.max_nodes));
        }
    }
}

// Narrows the bounds by what the other nodes can take, so that more nodes are ruled out early.
void tighten(Demand& demand) {
    uint64_t fewest = demand.min_nodes;
    for (size_t d = 0; d < demand.dimensions; ++d) {
        fewest = std::max(fewest, divide_up(demand.total[d], demand.most[d]));
    }
    demand.min_nodes = std::min<uint64_t>(fewest, kUnlimited);
    if (fewest > demand.max_nodes) {
        demand.failure = PlacementFailure::kContradictory;
        return;
    }
    for (size_t d = 0; d < demand.dimensions; ++d) {
        const uint64_t others_most = mul_sat(demand.max_nodes - 1, demand.most[d]);
        demand.least[d] = std::max(demand.least[d], sub_sat(demand.total[d], others_most));
        const uint64_t others_least = mul_sat(demand.min_nodes - 1, demand.least[d]);
        demand.most[d] =
            std::clamp(sub_sat(demand.total[d], others_least), demand.least[d], demand.most[d]);
    }
    demand.wanted_nodes = std::clamp(demand.wanted_nodes, demand.min_nodes, demand.max_nodes);
}

NodeQuota with_listed_tasks(NodeQuota quota, const Request& request, NodeIndex node) {
    const auto& listed = request.tasks_by_node;
    const auto found = std::lower_bound(listed.begin(), listed.end(), std::pair{node, 0U});
    if (found != listed.end() && found->first == node) quota[kTasks] = found->second;
    return quota;
}

}  // namespace

Demand::Demand(const Request& request, const Cluster& cluster)
    : min_nodes(std::max(1U, request.min_nodes)),
      max_nodes(request.max_nodes),
      wanted_nodes(request.wanted_nodes),
      required_nodes(request.required.count()) {
    if (request.cpus_per_task == 0) {
        failure = PlacementFailure::kContradictory;
        return;
    }
    min_nodes = std::max(min_nodes, required_nodes);
    add_tasks(request, cluster, *this);
    add_gres(request, cluster, *this);
    if (failure == PlacementFailure::kNone) tighten(*this);
    const bool by_socket = std::any_of(request.gres.begin(), request.gres.end(),
                                       [](const GresWant& want) { return want.per_socket != 0; });
    // With RestrictedCoresPerGPU, the cores that a job can use depend on how many GPUs it gets.
    const bool brings_cores = cluster.largest().restricted_cores > 0 &&
                              !std::ranges::all_of(request.gres, &GresWant::per_node);
    coupled = dimensions > 2 || brings_cores || by_socket ||
              (request.enforce_binding && !request.gres.empty());
}

NodeQuota Demand::least_on(const Request& request, NodeIndex node) const {
    return request.tasks_by_node.empty() ? least : with_listed_tasks(least, request, node);
}

NodeQuota Demand::most_on(const Request& request, NodeIndex node) const {
    return request.tasks_by_node.empty() ? most : with_listed_tasks(most, request, node);
}

NodeQuota Demand::even_quota(uint64_t nodes) const {
    NodeQuota quota{};
    for (size_t d = 0; d < dimensions; ++d) {
        quota[d] = std::clamp(divide_up(total[d], nodes), least[d], most[d]);
    }
    return quota;
}

Needs needs_of(const Request& request, const NodeQuota& quota, const Cluster& cluster,
               std::optional<uint32_t> depth) {
    const auto narrow = [](uint64_t value) { return std::min<uint64_t>(value, kUnlimited); };
    uint64_t cpus =
        mul_sat(request.overcommit ? 1 : tasks_of(request, quota), request.cpus_per_task);
    uint64_t gres_cpus = 0;
    uint64_t gpus = 0;
    Mebibytes memory;
    for (size_t w = 0; w < request.gres.size(); ++w) {
        const uint64_t units = units_of(request, w, quota, 1);
        gres_cpus = add_sat(gres_cpus, mul_sat(units, request.gres[w].cpus_per_unit));
        memory = memory + request.gres[w].memory_per_unit * units;
        if (request.gres[w].is_gpu) gpus = add_sat(gpus, units);
    }
    cpus = std::max({cpus, gres_cpus, uint64_t{request.min_cpus_per_node}});
    if (request.memory_basis != MemoryBasis::kPerGres) memory = {};
    if (request.memory_basis == MemoryBasis::kPerNode) memory = request.memory;
    if (request.memory_basis == MemoryBasis::kPerCpu) memory = request.memory * cpus;

    Needs needs;
    needs.memory = narrow(memory.count);
    needs.gpus = narrow(gpus);
    if (depth) {
        needs.depth = *depth;
        needs.cores = narrow(divide_up(cpus, cluster.largest().threads));
        if (request.whole_node && *depth == 0) needs.most_running_jobs = 0;
    }
    return needs;
}

}  // namespace ledger
