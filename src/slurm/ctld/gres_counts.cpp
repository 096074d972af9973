#include "slurm/ctld/gres_counts.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace ledger::ctld {
namespace {

void count_type(const gres_node_state_t& pool, uint32_t type_id, uint64_t count) {
    const std::span types(pool.type_id, pool.type_cnt);
    if (const auto type = std::ranges::find(types, type_id); type != types.end())
        pool.type_cnt_alloc[type - types.begin()] += count;
}

bool has_device(bitstr_t* devices, int64_t device) {
    return devices != nullptr && device < bit_size(devices) && bit_test(devices, device) != 0;
}

// A group is a line of the node's gres.conf.
bool knows_groups(const gres_node_state_t& pool) {
    return pool.topo_cnt > 0 && pool.topo_gres_bitmap != nullptr &&
           pool.topo_gres_cnt_alloc != nullptr;
}

void count_device(const gres_node_state_t& pool, int64_t device, uint64_t amount) {
    if (pool.gres_bit_alloc != nullptr && device < bit_size(pool.gres_bit_alloc))
        bit_set(pool.gres_bit_alloc, device);
    if (!knows_groups(pool)) return;
    for (uint32_t group = 0; group < pool.topo_cnt; ++group) {
        if (!has_device(pool.topo_gres_bitmap[group], device)) continue;
        pool.topo_gres_cnt_alloc[group] += amount;
        if (pool.topo_type_name != nullptr && pool.topo_type_name[group] != nullptr)
            count_type(pool, pool.topo_type_id[group], amount);
    }
}

void count_grant(const gres_state_t& grant, int offset, gres_node_state_t& pool) {
    const gres_job_state_t& state = job_state_of(grant);
    if (state.gres_cnt_node_alloc == nullptr || std::cmp_greater_equal(offset, state.node_cnt))
        return;
    const uint64_t count = state.gres_cnt_node_alloc[offset];
    if (pool.no_consume || count == 0 || count == NO_CONSUME_VAL64) return;
    pool.gres_cnt_alloc += count;
    bitstr_t* devices = state.gres_bit_alloc != nullptr ? state.gres_bit_alloc[offset] : nullptr;
    for (int64_t device = 0; devices != nullptr && device < bit_size(devices); ++device) {
        if (has_device(devices, device))
            count_device(pool, device, compat::granted_of_device(grant, offset, device));
    }
    const bool counted_by_group = devices != nullptr && knows_groups(pool);
    if (!counted_by_group && state.type_name != nullptr) count_type(pool, state.type_id, count);
}

}  // namespace

void clear_gres_counts(const node_record_t& node) {
    for_each_in<gres_state_t>(node.gres_list, [](const gres_state_t& pool) {
        xfree(node_state_of(pool).gres_used);  // the counts as text
    });
    gres_node_state_dealloc_all(node.gres_list);
}

void count_grants(const job_record_t& job, const HeldNode& held) {
    const auto pools = items_of<gres_state_t>(held.node->gres_list);
    for_each_in<gres_state_t>(job.gres_list_alloc, [&](const gres_state_t& grant) {
        const auto pool = std::ranges::find(pools, grant.plugin_id, &gres_state_t::plugin_id);
        if (pool != pools.end()) count_grant(grant, held.offset, node_state_of(**pool));
    });
}

bool needs_gres_recount(const node_record_t& node) {
    return std::ranges::any_of(items_of<gres_state_t>(node.gres_list), [](gres_state_t* gres) {
        const gres_node_state_t& pool = node_state_of(*gres);
        if (pool.gres_bit_alloc == nullptr) return false;
        // Until the node says which device is of which type, Slurm adds a job's devices to their
        // type's count and never takes them off again.
        if (!knows_groups(pool)) return pool.type_cnt > 0;
        // Once it has, the jobs that were counted before then count for none of its devices.
        const std::span by_group(pool.topo_gres_cnt_alloc, pool.topo_cnt);
        return std::accumulate(by_group.begin(), by_group.end(), uint64_t{0}) < pool.gres_cnt_alloc;
    });
}

}  // namespace ledger::ctld
