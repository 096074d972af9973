#include "slurm/ctld/read_request.h"

#include <map>

#include "slurm/ctld/read_cluster.h"

namespace ledger::ctld {
namespace {

uint32_t set_or_zero(uint16_t value) {
    return value == NO_VAL16 || value == INFINITE16 ? 0 : value;
}

void show_default(char*& field, uint64_t value) {
    xfree(field);
    if (value != 0) field = xstrdup(("gpu:" + std::to_string(value)).c_str());
}

void apply_gpu_defaults(job_record_t& job, gres_job_state_t& gpu) {
    compat::JobDetails& details = *job.details;
    const bool chose_cpus = details.orig_cpus_per_task != NO_VAL16;
    gpu.def_cpus_per_gres = chose_cpus ? 0 : default_of(JOB_DEF_CPU_PER_GPU, job.part_ptr);
    gpu.def_mem_per_gres = default_of(JOB_DEF_MEM_PER_GPU, job.part_ptr);
    if (gpu.mem_per_gres == 0) show_default(job.mem_per_tres, gpu.def_mem_per_gres);
    if (gpu.cpus_per_gres == 0) show_default(job.cpus_per_tres, gpu.def_cpus_per_gres);
    const uint16_t most = gpu.cpus_per_gres != 0 ? gpu.cpus_per_gres : INFINITE16;
    const uint64_t cpus = mul_sat(gpu.gres_per_task, std::min(gpu.def_cpus_per_gres, most));
    details.cpus_per_task =
        std::max<uint64_t>(details.cpus_per_task, std::min<uint64_t>(cpus, NO_VAL16 - 1));
}

Mebibytes memory_per_unit(const gres_job_state_t& state) {
    return {state.mem_per_gres != 0 ? state.mem_per_gres : state.def_mem_per_gres};
}

bool has_memory_per_gres(const job_record_t& job) {
    const auto wants = items_of<gres_state_t>(job.gres_list_req);
    return (job.bit_flags & JOB_MEM_SET) == 0 &&
           std::any_of(wants.begin(), wants.end(),
                       [](auto* gres) { return memory_per_unit(job_state_of(*gres)).count != 0; });
}

bool has_feature_counts(const job_record_t& job) {
    const auto features = items_of<job_feature_t>(job.details->feature_list_use);
    return std::any_of(features.begin(), features.end(), [](auto* f) { return f->count != 0; });
}

// For each "feature*count" slurmctld first asks for just that many nodes, with the rest of the
// job's options left as they are.
bool is_feature_probe(const job_record_t& job) {
    return job.details->req_node_bitmap == nullptr && has_feature_counts(job);
}

OverSubscribe oversubscribe_of(const part_record_t* partition, bool offers_to_share) {
    const uint16_t max_share = partition != nullptr ? partition->max_share : 1;
    if (max_share == 0) return OverSubscribe::kExclusive;
    const bool shares = (max_share & SHARED_FORCE) != 0 || (max_share > 1 && offers_to_share);
    return shares ? OverSubscribe::kYes : OverSubscribe::kNo;
}

ConsumableResource cr_type_of(const part_record_t* partition) {
    const uint16_t flags = consumable_flags(partition);
    if ((flags & CR_SOCKET) != 0) return ConsumableResource::kSocket;
    return (flags & CR_CORE) != 0 ? ConsumableResource::kCore : ConsumableResource::kCpu;
}

bool prefers_least_loaded(const part_record_t* partition) {
    return (consumable_flags(partition) & CR_LLN) != 0 ||
           (partition != nullptr && (partition->flags & PART_FLAG_LLN) != 0);
}

NodeOrder order_of(const compat::JobTest& test) {
    const job_record_t& job = *test.job;
    if ((job.bit_flags & SPREAD_JOB) != 0) return NodeOrder::kSpread;
    if (prefers_least_loaded(job.part_ptr)) return NodeOrder::kLeastLoaded;
    const bool serial = job.details->min_cpus == 1 && test.wanted_nodes == 1;
    return serial && mentions(slurm_conf.sched_params, "pack_serial_at_end") ? NodeOrder::kFromEnd
                                                                             : NodeOrder::kBestFit;
}

void read_node_terms(const compat::JobTest& test, Request& request) {
    const job_record_t& job = *test.job;
    request.min_nodes = test.min_nodes;
    request.max_nodes = test.max_nodes == 0 ? kUnlimited : test.max_nodes;
    request.wanted_nodes = test.wanted_nodes;
    if (job.details->req_node_bitmap != nullptr)
        request.required = nodes_in(job.details->req_node_bitmap);
    request.contiguous = set_or_zero(job.details->contiguous) != 0;
    request.order = order_of(test);
    request.segment_size = compat::segment_size(*job.details, test.min_nodes);
    if (job.req_switch != 0 && test.mode != SELECT_MODE_TEST_ONLY) {
        request.max_switches = job.req_switch;
        request.switch_wait_ends = {job.wait4switch_start + job.wait4switch};
    }
    if (bitstr_t* counts = compat::allowed_node_counts(*job.details)) {
        for (int64_t count = std::min<int64_t>(bit_size(counts) - 1, request.max_nodes);
             count >= std::max(1U, request.min_nodes); --count) {
            if (bit_test(counts, count) != 0) request.node_counts.push_back(count);
        }
        if (request.node_counts.empty()) request.max_nodes = 0;
        if ((job.bit_flags & USE_MIN_NODES) != 0) {
            std::reverse(request.node_counts.begin(), request.node_counts.end());
        }
    }
}

// slurmctld counts a reservation's typed GRES a second time, in an entry with no type.
void subtract_typed_wants(std::vector<GresWant>& wants) {
    for (GresWant& untyped : wants) {
        for (const GresWant& typed : wants) {
            if (untyped.type != GresType::kAny || typed.type == GresType::kAny) continue;
            if (untyped.kind != typed.kind) continue;
            untyped.per_job = sub_sat(untyped.per_job, typed.per_job);
            untyped.per_node = sub_sat(untyped.per_node, typed.per_node);
        }
    }
    std::erase_if(wants, [](auto& want) { return want.is_job_wide() && want.per_job == 0; });
    // Typed GRES choose first, as they have fewer devices to choose from.
    std::stable_partition(wants.begin(), wants.end(),
                          [](auto& want) { return want.type != GresType::kAny; });
}

// As under stock, --ntasks-per-gpu outranks DefCpuPerGPU.
uint32_t cpus_per_unit(const job_record_t& job, const gres_job_state_t& state) {
    if (state.cpus_per_gres != 0) return state.cpus_per_gres;
    return set_or_zero(job.details->ntasks_per_tres) != 0 ? 0 : state.def_cpus_per_gres;
}

void read_gres(const job_record_t& job, bool is_probe, Request& request) {
    for_each_in<gres_state_t>(job.gres_list_req, [&](const gres_state_t& gres) {
        const gres_job_state_t& state = job_state_of(gres);
        GresWant want{GresKind{gres.plugin_id},
                      GresType{state.type_name != nullptr ? state.type_id : 0},
                      is_gpu(gres),
                      state.gres_per_job,
                      state.gres_per_node,
                      state.gres_per_socket,
                      state.gres_per_task,
                      cpus_per_unit(job, state),
                      memory_per_unit(state)};
        if (want.is_job_wide() && want.per_job == 0) return;
        if (is_probe && want.is_job_wide()) want.per_node = 1;
        if (is_probe) want.per_job = 0;
        request.gres.push_back(want);
    });
    if (job.job_id == 0) subtract_typed_wants(request.gres);
    request.enforce_binding = (job.bit_flags & GRES_ENFORCE_BIND) != 0;
    request.one_task_per_device = compat::wants_one_task_per_device(job);
}

template <typename Test>
bool any_want(const Request& request, Test test) {
    return std::any_of(request.gres.begin(), request.gres.end(), test);
}

void read_cpus(const job_record_t& job, Request& request) {
    const compat::JobDetails& details = *job.details;
    const multi_core_data_t& layout = *details.mc_ptr;
    request.cpus_per_task = std::max(1U, set_or_zero(details.cpus_per_task));
    request.min_cpus_per_node = details.pn_min_cpus == NO_VAL16 ? 0 : details.pn_min_cpus;
    if (details.max_cpus != 0 && details.max_cpus != NO_VAL) request.max_cpus = details.max_cpus;
    request.min_sockets = set_or_zero(layout.sockets_per_node);
    request.min_cores_per_socket = set_or_zero(layout.cores_per_socket);
    request.threads_per_core = set_or_zero(layout.threads_per_core);
    if (details.core_spec == NO_VAL16) return;
    if ((details.core_spec & CORE_SPEC_THREAD) != 0) {
        request.specialized_threads = details.core_spec & ~CORE_SPEC_THREAD;
    } else {
        request.specialized_cores = details.core_spec;
    }
}

// The commands work out a task count from the least number of nodes. The job may have more: by its
// own range or lack of one, or as slurmctld raised the minimum for the partition or for features.
bool task_count_is_derived(const job_record_t& job, const Request& request) {
    const compat::JobDetails& details = *job.details;
    if (request.tasks_per_node == 0 || details.num_tasks % request.tasks_per_node != 0)
        return false;
    const uint32_t full_nodes = details.num_tasks / request.tasks_per_node;
    if (full_nodes < details.min_nodes) return has_feature_counts(job);
    if (full_nodes > details.min_nodes) return false;
    const bool has_range =
        details.max_nodes == 0 ? full_nodes == 1 : details.max_nodes > full_nodes;
    return request.min_nodes > full_nodes || (compat::kCommandsDeriveTaskCounts && has_range);
}

// The number of tasks that the job as a whole must have; 0 if it follows from the nodes.
uint32_t task_count(const job_record_t& job, const Request& request) {
    const compat::JobDetails& details = *job.details;
    const bool per_task = any_want(request, [](auto& want) { return want.per_task != 0; });
    const bool is_reservation = job.job_id == 0;
    if (details.num_tasks == 0 || details.num_tasks == NO_VAL) return 0;
    if (request.overcommit && !per_task) return 0;
    if (!per_task && !is_reservation && !compat::has_explicit_task_count(job)) return 0;
    if (!per_task && task_count_is_derived(job, request)) return 0;
    return std::max(details.num_tasks, request.min_nodes);
}

// Overcommitted tasks need no CPUs of their own, but --ntasks-per-node still limits them.
void make_room_for_overcommitted_tasks(const job_record_t& job, Request& request) {
    const uint32_t per_node = set_or_zero(job.details->ntasks_per_node);
    if (per_node == 0 || !compat::has_explicit_task_count(job)) return;
    const uint64_t nodes = divide_up(job.details->num_tasks, per_node);
    request.min_nodes =
        std::max<uint64_t>(request.min_nodes, std::min<uint64_t>(nodes, request.max_nodes));
}

void read_tasks(const job_record_t& job, bool is_probe, Request& request) {
    const compat::JobDetails& details = *job.details;
    // As under stock, tasks with GRES and CPUs of their own get those CPUs in spite of
    // --overcommit.
    const bool owns_gres = any_want(request, [](auto& want) { return want.per_task != 0; });
    const bool owns_cpus = owns_gres && details.orig_cpus_per_task != NO_VAL16;
    request.overcommit = details.overcommit != 0 && !owns_cpus;
    if (!request.overcommit || owns_gres)
        request.tasks_per_node = set_or_zero(details.ntasks_per_node);
    if (!request.overcommit) {
        request.tasks_per_socket = set_or_zero(details.mc_ptr->ntasks_per_socket);
        request.tasks_per_core = set_or_zero(details.mc_ptr->ntasks_per_core);
        if (request.wants_gpus()) request.tasks_per_gpu = set_or_zero(details.ntasks_per_tres);
    }
    if (is_probe) return;
    if (request.overcommit) make_room_for_overcommitted_tasks(job, request);
    request.tasks = task_count(job, request);
    if (request.tasks != 0) return;
    const bool cpus_follow_nodes =
        request.overcommit || request.tasks_per_node != 0 ||
        any_want(request, [](auto& want) { return want.cpus_per_unit != 0; }) ||
        details.min_cpus <= mul_sat(details.min_nodes, request.min_cpus_per_node);
    if (!cpus_follow_nodes) request.min_tasks = divide_up(details.min_cpus, request.cpus_per_task);
}

// An arbitrary layout names a node once for each of its tasks.
void read_arbitrary_layout(const compat::JobDetails& details, Request& request) {
    if (details.req_nodes == nullptr || request.overcommit) return;
    std::map<NodeIndex, uint32_t> tasks;
    uint32_t total = 0;
    for (const NodeIndex node : nodes_listed(details.req_nodes)) {
        ++tasks[node];
        ++total;
    }
    if (total != request.tasks || tasks.size() != request.required.count()) return;
    request.tasks_by_node.assign(tasks.begin(), tasks.end());
    request.max_nodes = std::min<uint32_t>(request.max_nodes, tasks.size());
}

void read_distribution(const job_record_t& job, Request& request) {
    const uint32_t asked = job.details->task_dist & SLURM_DIST_STATE_BASE;
    const uint32_t distribution = asked == SLURM_DIST_UNKNOWN ? 0 : asked;
    const uint32_t to_nodes = distribution & SLURM_DIST_NODEMASK;
    const uint32_t to_sockets = distribution & SLURM_DIST_SOCKMASK;
    if (to_nodes == SLURM_DIST_CYCLIC || request.order == NodeOrder::kSpread) {
        request.node_spread = NodeSpread::kCyclic;
    }
    if (to_nodes == SLURM_DIST_ARBITRARY) {
        request.node_spread = NodeSpread::kArbitrary;
        read_arbitrary_layout(*job.details, request);
    }
    if (to_nodes == SLURM_DIST_PLANE) {
        request.node_spread = NodeSpread::kPlane;
        request.plane_size = set_or_zero(job.details->mc_ptr->plane_size);
    }
    request.socket_spread_chosen = to_sockets != 0;
    const bool block_by_default = request.cr_type == ConsumableResource::kCpu ||
                                  to_nodes == SLURM_DIST_PLANE ||
                                  (slurm_conf.select_type_param & CR_CORE_DEFAULT_DIST_BLOCK) != 0;
    if (to_sockets == (SLURM_DIST_BLOCK_CFULL & SLURM_DIST_SOCKMASK)) {
        request.socket_spread = SocketSpread::kFullCyclic;
    } else if (to_sockets == (SLURM_DIST_BLOCK_BLOCK & SLURM_DIST_SOCKMASK) ||
               (to_sockets == 0 && block_by_default)) {
        request.socket_spread = SocketSpread::kBlock;
    }
}

void read_memory(const job_record_t& job, Request& request) {
    // A reservation takes no memory, and a job that backfill only pretends is exclusive takes
    // no more than its own.
    if ((consumable_flags(job.part_ptr) & CR_MEMORY) == 0 || job.job_id == 0) return;
    const uint64_t asked = job.details->pn_min_memory;
    request.memory = {asked & ~MEM_PER_CPU};
    if (has_memory_per_gres(job)) {
        request.memory_basis = MemoryBasis::kPerGres;
    } else if (request.memory.count == 0) {
        request.memory_basis = MemoryBasis::kWholeNode;
    } else {
        const bool per_cpu =
            (asked & MEM_PER_CPU) != 0 && (job.bit_flags & BF_WHOLE_NODE_TEST) == 0;
        request.memory_basis = per_cpu ? MemoryBasis::kPerCpu : MemoryBasis::kPerNode;
    }
}

}  // namespace

uint64_t default_of(uint16_t type, const part_record_t* partition) {
    for (auto* list : {partition != nullptr ? partition->job_defaults_list : nullptr,
                       slurm_conf.job_defaults_list}) {
        for (const auto* entry : items_of<job_defaults_t>(list)) {
            if (entry->type == type) return entry->value;
        }
    }
    return 0;
}

uint16_t consumable_flags(const part_record_t* partition) {
    constexpr uint16_t kCoreOrSocket = CR_SOCKET | CR_CORE;
    const uint16_t cluster = slurm_conf.select_type_param;
    if (partition == nullptr || partition->cr_type == 0 || (cluster & kCoreOrSocket) == 0)
        return cluster;
    return (cluster & ~(kCoreOrSocket | CR_MEMORY)) | partition->cr_type;
}

Request defaults_of(const part_record_t& partition) {
    const uint16_t flags = consumable_flags(&partition);
    Request request{.partition = partition.name,
                    .oversubscribe = oversubscribe_of(&partition, false),
                    .cr_type = cr_type_of(&partition)};
    request.whole_node = request.oversubscribe == OverSubscribe::kExclusive;
    if (prefers_least_loaded(&partition)) request.order = NodeOrder::kLeastLoaded;
    if ((flags & CR_ONE_TASK_PER_CORE) != 0) request.tasks_per_core = 1;
    if ((flags & CR_MEMORY) == 0) return request;
    const uint64_t memory =
        partition.def_mem_per_cpu != 0 ? partition.def_mem_per_cpu : slurm_conf.def_mem_per_cpu;
    request.memory = {memory & ~MEM_PER_CPU};
    request.memory_basis =
        (memory & MEM_PER_CPU) != 0 ? MemoryBasis::kPerCpu : MemoryBasis::kPerNode;
    if (request.memory.count == 0) request.memory_basis = MemoryBasis::kWholeNode;
    return request;
}

void apply_defaults(job_record_t& job, bool is_test_only) {
    compat::JobDetails& details = *job.details;
    if (!compat::jobs_may_use_specialized_cores()) details.core_spec = NO_VAL16;
    if (details.core_spec != NO_VAL16) compat::ask_for_whole_nodes(details);
    if (details.mc_ptr == nullptr) {
        details.mc_ptr = allocate<multi_core_data_t>();
        details.mc_ptr->sockets_per_node = NO_VAL16;
        details.mc_ptr->cores_per_socket = NO_VAL16;
        details.mc_ptr->threads_per_core = NO_VAL16;
    }
    for_each_in<gres_state_t>(job.gres_list_req, [&](const gres_state_t& gres) {
        if (is_gpu(gres)) apply_gpu_defaults(job, job_state_of(gres));
    });
    if (is_test_only) return;
    if (has_memory_per_gres(job)) details.pn_min_memory = 0;
    if (job.req_switch != 0 && job.wait4switch_start == 0) job.wait4switch_start = time(nullptr);
}

Request read_request(const compat::JobTest& test) {
    const job_record_t& job = *test.job;
    const bool is_probe =
        job.job_id != 0 && test.mode != SELECT_MODE_WILL_RUN && is_feature_probe(job);
    Request request;
    if (job.part_ptr != nullptr) request.partition = job.part_ptr->name;
    request.oversubscribe = oversubscribe_of(job.part_ptr, job.details->share_res == 1);
    request.cr_type = cr_type_of(job.part_ptr);
    request.whole_node = request.oversubscribe == OverSubscribe::kExclusive ||
                         compat::holds_whole_nodes(job.details->whole_node);
    request.whole_block = compat::holds_whole_blocks(job);
    read_node_terms(test, request);
    read_gres(job, is_probe, request);
    read_cpus(job, request);
    read_tasks(job, is_probe, request);
    read_distribution(job, request);
    read_memory(job, request);
    // The commands turn --ntasks-per-node alone into a total, which must not be spread thinner.
    const bool fills_nodes = request.tasks == mul_sat(request.min_nodes, request.tasks_per_node);
    if (request.order == NodeOrder::kSpread && request.tasks != 0 && !fills_nodes) {
        request.wanted_nodes = request.max_nodes;
    } else if (any_want(request, [](auto& want) { return want.per_job != 0; })) {
        // A job's GPUs work best on few nodes, so for these a range of nodes is only a limit.
        request.wanted_nodes = request.min_nodes;
    }
    return request;
}

}  // namespace ledger::ctld
