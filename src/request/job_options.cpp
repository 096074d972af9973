#include "request/job_options.h"

namespace ledger::request {
namespace {

void apply_gpu_defaults(JobOptions& options, const PartitionSettings& partition) {
    Request& request = options.given;
    const uint16_t cpus_per_gpu = options.cpus_per_task_given ? 0 : partition.cpus_per_gpu;
    for (GresWant& want : request.gres) {
        if (!want.is_gpu) continue;
        request.cpus_per_task =
            std::max<uint32_t>(request.cpus_per_task, default_cpus_per_task(want, cpus_per_gpu));
        // As under stock, --ntasks-per-gpu outranks DefCpuPerGPU.
        if (want.cpus_per_unit == 0 && request.tasks_per_gpu == 0)
            want.cpus_per_unit = cpus_per_gpu;
        if (want.memory_per_unit.count == 0) want.memory_per_unit = partition.memory_per_gpu;
    }
}

void resolve_memory(JobOptions& options, const PartitionSettings& partition) {
    Request& request = options.given;
    const auto has_memory = [](const GresWant& want) { return want.memory_per_unit.count != 0; };
    if (!partition.tracks_memory || request.memory_basis == MemoryBasis::kNone) {
        request.memory_basis = MemoryBasis::kNone;
        request.memory = {};
    } else if (!options.memory_given && std::ranges::any_of(request.gres, has_memory)) {
        request.memory_basis = MemoryBasis::kPerGres;
    } else if (request.memory.count == 0) {
        request.memory_basis = MemoryBasis::kWholeNode;
    }
}

// Overcommitted tasks need no CPUs of their own, but --ntasks-per-node still limits them.
void resolve_overcommit(JobOptions& options, bool tasks_own_gres) {
    Request& request = options.given;
    // As under stock, tasks with GRES and CPUs of their own get those CPUs in spite of it.
    if (tasks_own_gres && options.cpus_per_task_given) request.overcommit = false;
    if (!request.overcommit) return;
    if (options.tasks_given && request.tasks_per_node != 0) {
        const uint32_t nodes = divide_up(request.tasks, request.tasks_per_node);
        request.min_nodes = std::max(request.min_nodes, std::min(nodes, request.max_nodes));
    }
    request.tasks_per_socket = request.tasks_per_core = request.tasks_per_gpu = 0;
    if (!tasks_own_gres) request.tasks = request.tasks_per_node = 0;
}

void resolve_tasks(JobOptions& options) {
    Request& request = options.given;
    const bool tasks_own_gres = std::ranges::any_of(request.gres, &GresWant::per_task);
    resolve_overcommit(options, tasks_own_gres);
    if (!request.wants_gpus()) request.tasks_per_gpu = 0;
    if (options.tasks_follow_nodes && !tasks_own_gres) request.tasks = 0;
    if (request.tasks != 0) request.tasks = std::max(request.tasks, request.min_nodes);
    if (request.counts_tasks() || request.overcommit ||
        std::ranges::any_of(request.gres, &GresWant::cpus_per_unit)) {
        request.min_tasks = 0;
    }
}

// An arbitrary layout holds only if it accounts for every task and every required node.
void resolve_layout(Request& request) {
    if (request.tasks_by_node.empty()) return;
    uint32_t total = 0;
    for (const auto& [node, tasks] : request.tasks_by_node) total += tasks;
    const uint32_t nodes = request.tasks_by_node.size();
    if (request.overcommit || total != request.tasks || nodes != request.required.count()) {
        request.tasks_by_node.clear();
    } else {
        request.max_nodes = std::min(request.max_nodes, nodes);
    }
}

void resolve_spread(JobOptions& options, const PartitionSettings& partition) {
    Request& request = options.given;
    const bool spreads = request.order == NodeOrder::kSpread;
    if (!spreads && partition.pack_serial_at_end && options.is_serial)
        request.order = NodeOrder::kFromEnd;
    if (!spreads && partition.least_loaded) request.order = NodeOrder::kLeastLoaded;
    if (spreads && request.node_spread == NodeSpread::kBlock)
        request.node_spread = NodeSpread::kCyclic;
    const bool block_by_default = partition.block_over_sockets ||
                                  partition.cr_type == ConsumableResource::kCpu ||
                                  request.node_spread == NodeSpread::kPlane;
    if (block_by_default && !request.socket_spread_chosen)
        request.socket_spread = SocketSpread::kBlock;
    // The commands turn --ntasks-per-node alone into a total, which must not be spread thinner.
    const bool fills_nodes = request.tasks == mul_sat(request.min_nodes, request.tasks_per_node);
    if (spreads && request.tasks != 0 && !fills_nodes) {
        request.wanted_nodes = request.max_nodes;
    } else if (std::ranges::any_of(request.gres, &GresWant::per_job)) {
        // A job's GPUs work best on few nodes, so for these a range of nodes is only a limit.
        request.wanted_nodes = request.min_nodes;
    }
}

}  // namespace

uint16_t default_cpus_per_task(const GresWant& gpus, uint16_t cpus_per_gpu) {
    // Slurm gives the two highest values of 16 bits a meaning of their own.
    constexpr uint64_t kMostCpus = UINT16_MAX - 2;
    const uint32_t most_per_gpu = gpus.cpus_per_unit != 0 ? gpus.cpus_per_unit : kUnlimited;
    return std::min(kMostCpus,
                    mul_sat(gpus.per_task, std::min<uint32_t>(cpus_per_gpu, most_per_gpu)));
}

Request resolve(JobOptions options, const PartitionSettings& partition) {
    Request& request = options.given;
    request.cr_type = partition.cr_type;
    if (partition.oversubscribe != OverSubscribe::kNo || !partition.shares_on_request)
        request.oversubscribe = partition.oversubscribe;
    request.whole_node |= request.oversubscribe == OverSubscribe::kExclusive;
    apply_gpu_defaults(options, partition);
    resolve_memory(options, partition);
    std::erase_if(request.gres, [](auto& want) { return want.is_job_wide() && want.per_job == 0; });
    resolve_tasks(options);
    resolve_layout(request);
    resolve_spread(options, partition);
    return std::move(request);
}

}  // namespace ledger::request
