#include "slurm/ctld/read_record.h"

#include "slurm/ctld/guard.h"

namespace ledger::ctld {
namespace {

constexpr int64_t kSecondsPerMinute = 60;
constexpr int64_t kSecondsPerYear = int64_t{365} * 24 * 3600;

OverSubscribe oversubscribe_from(uint32_t node_req) {
    if (node_req == NODE_CR_RESERVED) return OverSubscribe::kExclusive;
    return node_req == NODE_CR_AVAILABLE ? OverSubscribe::kYes : OverSubscribe::kNo;
}

bool names_hardware(const job_record_t& job) {
    bool names_hardware = job.details != nullptr && job.details->features != nullptr;
    for_each_in<gres_state_t>(job.gres_list_req, [&](const gres_state_t& gres) {
        names_hardware = names_hardware || job_state_of(gres).type_name != nullptr;
    });
    return names_hardware;
}

}  // namespace

bool has_resources(const job_record_t& job) {
    const job_resources_t* resources = job.job_resrcs;
    return resources != nullptr && resources->core_bitmap != nullptr &&
           resources->node_bitmap != nullptr && resources->cpus != nullptr;
}

std::vector<HeldNode> held_nodes(const job_record_t& job) {
    return has_resources(job) ? held_nodes(*job.job_resrcs) : std::vector<HeldNode>();
}

std::vector<HeldNode> held_nodes(const job_resources_t& resources) {
    std::vector<HeldNode> held;
    uint32_t offset = 0;
    uint64_t first_core = 0;
    // The job remembers the size of its nodes, in runs of equal ones, as it was at its start.
    uint32_t run = 0;
    uint32_t used_of_run = 0;
    nodes_in(resources.node_bitmap).for_each([&](NodeIndex index) {
        if (offset >= resources.nhosts) return;
        if (used_of_run++ == resources.sock_core_rep_count[run]) {
            ++run;
            used_of_run = 1;
        }
        const uint32_t cores = resources.sockets_per_node[run] * resources.cores_per_socket[run];
        node_record_t* node = node_record_table_ptr[index];
        if (node != nullptr && resources.cpus[offset] != 0) {
            held.push_back({node, static_cast<int>(offset), first_core, cores});
        }
        ++offset;
        first_core += cores;
    });
    return held;
}

void add_holds(const gres_state_t& gres, int offset, std::vector<GresHold>& holds) {
    const gres_job_state_t& state = job_state_of(gres);
    if (static_cast<uint32_t>(offset) >= state.node_cnt || state.gres_cnt_node_alloc == nullptr)
        return;
    const uint64_t count = state.gres_cnt_node_alloc[offset];
    if (count == 0 || count == NO_CONSUME_VAL64) return;
    const GresHold counted{GresKind{gres.plugin_id},
                           GresType{state.type_name != nullptr ? state.type_id : 0}, 0, count};
    const uint64_t devices =
        state.gres_bit_alloc == nullptr ? 0 : word_at(state.gres_bit_alloc[offset], 0);
    if (devices == 0) holds.push_back(counted);
    const size_t first = holds.size();
    for_each_bit(devices, [&](uint32_t device) {
        const uint64_t amount = compat::granted_of_device(gres, offset, device);
        if (holds.size() == first || holds.back().amount != amount) {
            holds.push_back({counted.kind, counted.type, 0, amount});
        }
        holds.back().devices |= bit(device);
    });
    // Devices beyond the 64th cannot be named, but where a pool is only counted they must count.
    if (devices != 0 && !gres_id_shared(gres.config_flags) && count > count_bits(devices) &&
        bit_size(state.gres_bit_alloc[offset]) > kMaxDevicesPerKind) {
        holds.push_back({counted.kind, counted.type, 0, count - count_bits(devices)});
    }
}

Allocation read_allocation(const job_record_t& job) {
    Allocation allocation;
    const auto granted = items_of<gres_state_t>(job.gres_list_alloc);
    std::vector<GresHold> holds;
    for (const auto& [node, offset, first_core, cores] : held_nodes(job)) {
        const job_resources_t& resources = *job.job_resrcs;
        holds.clear();
        for (const gres_state_t* gres : granted) add_holds(*gres, offset, holds);
        const uint64_t memory =
            resources.memory_allocated != nullptr ? resources.memory_allocated[offset] : 0;
        allocation.add(node->index, resources.cpus[offset], {memory},
                       cores_in(resources.core_bitmap, first_core, cores), holds);
    }
    return allocation;
}

Record read_record(const job_record_t& job, time_t now) {
    return {.id = JobId{job.job_id},
            .oversubscribe = oversubscribe_from(job.job_resrcs->node_req),
            .whole_node = compat::holds_whole_nodes(job.job_resrcs->whole_node),
            .names_hardware = names_hardware(job),
            .end = expected_end(job, now),
            .allocation = read_allocation(job)};
}

Time expected_end(const job_record_t& job, time_t now) {
    if (job.end_time > now) return {compat::planned_end(job, now)};
    const part_record_t* partition = live_partition(job);
    const uint16_t grace_minutes = partition != nullptr && partition->over_time_limit != NO_VAL16
                                       ? partition->over_time_limit
                                       : slurm_conf.over_time_limit;
    if (grace_minutes == INFINITE16) {
        // Nothing will kill the job, so it is expected to run for another whole time limit.
        const bool limited = job.time_limit != 0 && job.time_limit < NO_VAL;
        return {now + (limited ? job.time_limit * kSecondsPerMinute : kSecondsPerYear)};
    }
    return {std::max<int64_t>(
        now + 1, job.end_time + grace_minutes * kSecondsPerMinute + slurm_conf.kill_wait)};
}

}  // namespace ledger::ctld
