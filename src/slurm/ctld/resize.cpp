#include "slurm/ctld/resize.h"

#include <map>
#include <utility>

#include "slurm/ctld/gres_accounts.h"
#include "slurm/ctld/read_record.h"
#include "slurm/ctld/write_resources.h"

namespace ledger::ctld {
namespace {

struct MergedNode {
    uint32_t cpus = 0;
    uint32_t cores_summed = 0;
    Mebibytes memory{};
    CoreMask cores{};
};

Allocation merged(const job_record_t& from, const job_record_t& to) {
    std::map<NodeIndex, MergedNode> nodes;
    for (const job_record_t* job : {&from, &to}) {
        const Allocation held = read_allocation(*job);
        for (size_t i = 0; i < held.size(); ++i) {
            if (bit_test(job->node_bitmap, held[i].node) == 0) continue;
            MergedNode& node = nodes[held[i].node];
            node = {node.cpus + held[i].cpus, node.cores_summed + held.cores(i).count(),
                    node.memory + held[i].memory, node.cores | held.cores(i)};
        }
    }
    Allocation allocation;
    for (const auto& [index, node] : nodes) {
        // Cores that the two jobs shared count once.
        const uint32_t cpus = node.cpus * node.cores.count() / std::max(1U, node.cores_summed);
        allocation.add(index, cpus, node.memory, node.cores, {});
    }
    return allocation;
}

// The steps of the growing job go on running, so what they use is carried over.
void carry_usage(const job_resources_t& before, job_resources_t& after) {
    const std::vector<HeldNode> held_before = held_nodes(before);
    auto old = held_before.begin();
    for (const HeldNode& held : held_nodes(after)) {
        while (old != held_before.end() && old->node->index < held.node->index) ++old;
        if (old == held_before.end() || old->node != held.node) continue;
        after.cpus_used[held.offset] = before.cpus_used[old->offset];
        after.memory_used[held.offset] = before.memory_used[old->offset];
        const CoreMask used = cores_in(before.core_bitmap_used, old->first_core, held.cores);
        for_each_bit(used.words(), [&](uint32_t core) {
            bit_set(after.core_bitmap_used, static_cast<int64_t>(held.first_core + core));
        });
    }
}

void set_size(job_record_t& job, uint32_t cpus) {
    const job_resources_t& resources = *job.job_resrcs;
    job.total_cpus = job.details->min_cpus = job.details->max_cpus = cpus;
    job.total_nodes = job.node_cnt = resources.nhosts;
    bit_copybits(job.node_bitmap, resources.node_bitmap);
    xfree(job.nodes);
    job.nodes = xstrdup(resources.nodes);
}

void empty(job_record_t& job) {
    job_resources_t& resources = *job.job_resrcs;
    std::fill_n(resources.cpus, resources.nhosts, 0);
    resources.nhosts = resources.ncpus = 0;
    bit_clear_all(resources.node_bitmap);
    xfree(resources.nodes);
    resources.nodes = xstrdup("");
    job.details->min_nodes = 0;
    set_size(job, 0);
}

const char* obstacle_to_merging(const job_record_t& from, const job_record_t& to) {
    if (from.job_id == to.job_id) return "they are the same job";
    if (!has_resources(from) || !has_resources(to)) return "one of them holds no resources";
    if (from.gres_list_req != nullptr || to.gres_list_req != nullptr) {
        return "Slurm cannot resize a job that holds GRES";
    }
    return nullptr;
}

}  // namespace

bool remove_node(job_record_t& job, node_record_t& node, bool is_booked) {
    bool removed = true;
    for (const HeldNode& held : held_nodes(job)) {
        if (held.node != &node) continue;
        if (is_booked) removed &= shrink_gres(job, node, held.offset);
        removed &= extract_job_resources_node(job.job_resrcs, held.offset) == SLURM_SUCCESS;
    }
    return removed;
}

void cap_memory(job_record_t& job) {
    if (!has_resources(job) || job.job_resrcs->memory_allocated == nullptr) return;
    for (uint64_t& memory : std::span(job.job_resrcs->memory_allocated, job.job_resrcs->nhosts))
        memory = std::min(memory, job.details->pn_min_memory);
}

bool merge_jobs(job_record_t& from, job_record_t& to) {
    if (const char* obstacle = obstacle_to_merging(from, to)) {
        log_error("cannot merge " + name_of(from) + " into " + name_of(to) + ": " + obstacle);
        return false;
    }
    const Allocation allocation = merged(from, to);
    Resources resources = resources_for(allocation);
    resources->node_req = to.job_resrcs->node_req;
    resources->whole_node = to.job_resrcs->whole_node;
    resources->threads_per_core = to.job_resrcs->threads_per_core;
    resources->cr_type = to.job_resrcs->cr_type;
    summarize_cpus(*resources);
    carry_usage(*to.job_resrcs, *resources);

    const Resources before(std::exchange(to.job_resrcs, resources.release()));
    uint32_t cpus = 0;
    for (const Holding& holding : allocation.holdings()) {
        const bool whole = compat::holds_whole_nodes(to.details->whole_node);
        cpus += whole ? node_record_table_ptr[holding.node]->cpus_efctv : holding.cpus;
    }
    set_size(to, cpus);
    to.cpu_cnt = cpus;
    empty(from);
    return true;
}

}  // namespace ledger::ctld
