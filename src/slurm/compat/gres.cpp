#include <algorithm>
#include <utility>

#include "slurm/compat/locks.h"
#include "slurm/compat/wrappers.h"

#if SLURM_HAS_STEPMGR
#define GRES_FUNCTION(name) gres_stepmgr_##name
#pragma weak gres_stepmgr_job_alloc
#pragma weak gres_stepmgr_job_alloc_whole_node
#pragma weak gres_stepmgr_job_build_details
#pragma weak gres_stepmgr_job_clear_alloc
#pragma weak gres_stepmgr_job_dealloc
#pragma weak gres_stepmgr_set_node_tres_cnt
#else
#define GRES_FUNCTION(name) gres_ctld_##name
#pragma weak gres_ctld_job_alloc
#pragma weak gres_ctld_job_alloc_whole_node
#pragma weak gres_ctld_job_build_details
#pragma weak gres_ctld_job_dealloc
#pragma weak gres_ctld_set_node_tres_cnt
#if SLURM_HAS_GRES_CLEAR_ALLOC
#pragma weak gres_ctld_job_clear_alloc
#else
#define gres_ctld_job_clear_alloc gres_ctld_job_clear
#pragma weak gres_ctld_job_clear
#endif
#endif

namespace ledger::compat {

void allocate_gres(job_record_t& job, node_record_t& node, int offset) {
    const ctld::Bitmap cores(copy_job_resources_node(job.job_resrcs, offset));
    const auto allocate =
        ctld::has_whole_nodes(job) ? GRES_FUNCTION(job_alloc_whole_node) : GRES_FUNCTION(job_alloc);
    allocate(job.gres_list_req, &job.gres_list_alloc, node.gres_list,
             static_cast<int>(job.job_resrcs->nhosts), static_cast<int>(node.index), offset,
             job.job_id, node.name, cores.get(), /*new_alloc=*/true);
}

void forget_grants(job_record_t& job) noexcept {
    FREE_NULL_LIST(job.gres_list_alloc);
    GRES_FUNCTION(job_clear_alloc)(job.gres_list_req);
}

bool release_gres(job_record_t& job, node_record_t& node, int offset, bool shrinks) {
#if !SLURM_HAS_GRES_PER_BIT
    // Slurm takes the per-node count off the shared device, but has kept only the last node's.
    ctld::for_each_in<gres_state_t>(job.gres_list_alloc, [&](const gres_state_t& gres) {
        gres_job_state_t& state = ctld::job_state_of(gres);
        if (gres_id_shared(gres.config_flags) && std::cmp_less(offset, state.node_cnt))
            state.gres_per_node = std::max<uint64_t>(1, state.gres_cnt_node_alloc[offset]);
    });
#endif
    // Slurm's counts by type can lack a job that it loaded before the node had registered.
    const bool was_loaded = job.start_time <= ctld::in_control_since();
    const auto release = GRES_FUNCTION(job_dealloc);
    return release(job.gres_list_alloc, node.gres_list, offset, job.job_id, node.name, was_loaded,
                   shrinks) == SLURM_SUCCESS;
}

void describe_gres(job_record_t& job) {
    GRES_FUNCTION(job_build_details)
    (job.gres_list_alloc,
#if SLURM_HAS_GRES_DETAILS_BY_NODE
     job.nodes,
#endif
     &job.gres_detail_cnt, &job.gres_detail_str, &job.gres_used);
}

void count_node_gres(const node_record_t& node, uint64_t* tres_counts) {
    GRES_FUNCTION(set_node_tres_cnt)(node.gres_list, tres_counts, false);
}

uint64_t granted_of_device(const gres_state_t& gres, int offset, [[maybe_unused]] uint32_t device) {
    if (!gres_id_shared(gres.config_flags)) return 1;
    const gres_job_state_t& state = ctld::job_state_of(gres);
#if SLURM_HAS_GRES_PER_BIT
    if (state.gres_per_bit_alloc != nullptr && state.gres_per_bit_alloc[offset] != nullptr) {
        return state.gres_per_bit_alloc[offset][device];
    }
#endif
    // The sum of several reservations does not say how much lies on each of their devices.
    const uint64_t devices = std::max(1, bit_set_count(state.gres_bit_alloc[offset]));
    return (state.gres_cnt_node_alloc[offset] + devices - 1) / devices;
}

#if SLURM_HAS_GRES_PER_BIT
void select_of_device(gres_job_state_t& gres, uint32_t node, uint32_t device, uint64_t amount) {
    if (gres.gres_per_bit_select == nullptr) {
        gres.gres_per_bit_select = ctld::allocate<uint64_t*>(gres.total_node_cnt);
    }
    uint64_t*& amounts = gres.gres_per_bit_select[node];
    if (amounts == nullptr)
        amounts = ctld::allocate<uint64_t>(bit_size(gres.gres_bit_select[node]));
    amounts[device] = amount;
}

void forget_device_amounts(gres_job_state_t& gres) {
    for (uint32_t node = 0; gres.gres_per_bit_select != nullptr && node < gres.total_node_cnt;
         ++node) {
        xfree(gres.gres_per_bit_select[node]);
    }
    xfree(gres.gres_per_bit_select);
}

void supply_device_amounts(const gres_state_t& grant) {
    gres_job_state_t& state = ctld::job_state_of(grant);
    if (!gres_id_shared(grant.config_flags) || state.gres_bit_alloc == nullptr ||
        state.gres_cnt_node_alloc == nullptr || state.gres_per_bit_alloc != nullptr) {
        return;
    }
    state.gres_per_bit_alloc = ctld::allocate<uint64_t*>(state.node_cnt);
    for (uint32_t offset = 0; offset < state.node_cnt; ++offset) {
        bitstr_t* devices = state.gres_bit_alloc[offset];
        if (devices == nullptr) continue;
        state.gres_per_bit_alloc[offset] = ctld::allocate<uint64_t>(bit_size(devices));
        if (const auto device = bit_ffs(devices); device >= 0)
            state.gres_per_bit_alloc[offset][device] = state.gres_cnt_node_alloc[offset];
    }
}

void drop_device_amounts(gres_job_state_t& gres, uint32_t offset) {
    for (uint64_t** amounts : {gres.gres_per_bit_alloc, gres.gres_per_bit_step_alloc}) {
        if (amounts == nullptr) continue;
        xfree(amounts[offset]);
        std::rotate(amounts + offset, amounts + offset + 1, amounts + gres.node_cnt);
    }
}
#else
void select_of_device(gres_job_state_t&, uint32_t, uint32_t, uint64_t) {}
void forget_device_amounts(gres_job_state_t&) {}
void supply_device_amounts(const gres_state_t&) {}
void drop_device_amounts(gres_job_state_t&, uint32_t) {}
#endif

}  // namespace ledger::compat
