#include "slurm/ctld/gres_accounts.h"

#include "slurm/ctld/gres_counts.h"
#include "slurm/ctld/read_record.h"

namespace ledger::ctld {
namespace {

// Slurm enters a typed GRES without devices by its per-node count, which a job-wide or per-task
// request lacks. This lends it the count that was chosen, for the length of one call.
class LentCounts {
public:
    // None of the requested GRES has a per-node count.
    LentCounts(std::span<gres_state_t* const> wants, const HeldNode& held) : wants_(wants) {
        for (const gres_state_t* gres : wants) {
            gres_job_state_t& state = job_state_of(*gres);
            const bool booked = state.gres_cnt_node_alloc != nullptr &&
                                static_cast<uint32_t>(held.offset) < state.node_cnt;
            if (booked) state.gres_per_node = state.gres_cnt_node_alloc[held.offset];
            if (state.gres_per_node == 0 && state.gres_cnt_node_select != nullptr &&
                held.node->index < state.total_node_cnt) {
                state.gres_per_node = state.gres_cnt_node_select[held.node->index];
            }
        }
    }
    LentCounts(const LentCounts&) = delete;
    LentCounts& operator=(const LentCounts&) = delete;
    ~LentCounts() {
        for (const gres_state_t* gres : wants_) job_state_of(*gres).gres_per_node = 0;
    }

private:
    std::span<gres_state_t* const> wants_;
};

// After a restart of 22.05, slurmctld knows how many devices a powered-down node has, but not their
// type. It would then grant none to a job that names no type, so this lends it the node's.
class LentTypes {
public:
    LentTypes(std::span<gres_state_t* const> wants, const node_record_t& node) : wants_(wants) {
        for_each_in<gres_state_t>(wants.empty() ? nullptr : node.gres_list, [&](const auto& pool) {
            const gres_node_state_t& has = node_state_of(pool);
            if (has.gres_bit_alloc == nullptr || has.topo_cnt != 0 || has.type_cnt != 1) return;
            for (const gres_state_t* gres : wants) {
                if (gres->plugin_id != pool.plugin_id) continue;
                job_state_of(*gres).type_name = has.type_name[0];
                job_state_of(*gres).type_id = has.type_id[0];
            }
        });
    }
    LentTypes(const LentTypes&) = delete;
    LentTypes& operator=(const LentTypes&) = delete;
    ~LentTypes() {
        for (const gres_state_t* gres : wants_) {
            job_state_of(*gres).type_name = nullptr;
            job_state_of(*gres).type_id = 0;
        }
    }

private:
    std::span<gres_state_t* const> wants_;
};

template <typename T>
void close_gap(T* by_node, uint32_t offset, uint32_t count) {
    if (by_node == nullptr) return;
    std::rotate(by_node + offset, by_node + offset + 1, by_node + count);
    by_node[count - 1] = {};
}

// Slurm shrinks only the list of what was granted. The list of what was asked has a copy, from
// which a stock plugin would rebuild the accounts, so it has to shrink too.
void shrink_asked(gres_job_state_t& state, uint32_t offset) {
    if (offset >= state.node_cnt) return;
    compat::drop_device_amounts(state, offset);
    for (bitstr_t** devices : {state.gres_bit_alloc, state.gres_bit_step_alloc}) {
        if (devices != nullptr) FREE_NULL_BITMAP(devices[offset]);
        close_gap(devices, offset, state.node_cnt);
    }
    close_gap(state.gres_cnt_node_alloc, offset, state.node_cnt);
    close_gap(state.gres_cnt_step_alloc, offset, state.node_cnt);
    --state.node_cnt;
}

// Gives a step's devices back to its job. Their count stays in use until the step ends.
void forget_devices(const job_record_t& job, const gres_state_t& held) {
    auto& step = *static_cast<gres_step_state_t*>(held.gres_data);
    if (step.gres_bit_alloc == nullptr) return;
    for (uint32_t offset = 0; offset < step.node_cnt; ++offset) {
        bitstr_t*& devices = step.gres_bit_alloc[offset];
        for_each_in<gres_state_t>(job.gres_list_alloc, [&](const gres_state_t& granted) {
            const gres_job_state_t& state = job_state_of(granted);
            if (granted.plugin_id != held.plugin_id || offset >= state.node_cnt) return;
            if (devices == nullptr || state.gres_bit_step_alloc == nullptr) return;
            if (bitstr_t* in_steps = state.gres_bit_step_alloc[offset])
                bit_and_not(in_steps, devices);
        });
        FREE_NULL_BITMAP(devices);
    }
    xfree(step.gres_bit_alloc);
}

// After a job has shrunk, Slurm gives each GRES of a step the devices of the one before it, and
// dies when it frees them twice. That cannot happen if only the last one has any.
void keep_one_device_list_a_step(const job_record_t& job) {
    for_each_in<step_record_t>(job.step_list, [&](const step_record_t& step) {
        const auto held = items_of<gres_state_t>(step.gres_list_alloc);
        for (size_t i = 0; i + 1 < held.size(); ++i) forget_devices(job, *held[i]);
    });
}

// In 22.05, a heterogeneous allocation whose start was undone keeps its list, emptied.
void drop_emptied_grants(job_record_t& job) {
    const auto grants = items_of<gres_state_t>(job.gres_list_alloc);
    const auto is_emptied = [](const gres_state_t* gres) {
        return job_state_of(*gres).node_cnt == 0;
    };
    if (!grants.empty() && std::ranges::all_of(grants, is_emptied))
        FREE_NULL_LIST(job.gres_list_alloc);
}

void grant_selected(job_record_t& job) {
    auto wants = items_of<gres_state_t>(job.gres_list_req);
    if (has_whole_nodes(job)) std::erase_if(wants, [](auto* gres) { return !is_explicit(*gres); });
    auto untyped = wants;
    std::erase_if(wants, [](auto* gres) { return job_state_of(*gres).gres_per_node != 0; });
    std::erase_if(untyped, [](auto* gres) { return job_state_of(*gres).type_id != 0; });
    for (const HeldNode& held : held_nodes(job)) {
        if (held.node->gres_list == nullptr) continue;
        const LentCounts counts(wants, held);
        const LentTypes types(untyped, *held.node);
        compat::allocate_gres(job, *held.node, held.offset);
    }
}

}  // namespace

void enter_gres(job_record_t& job) {
    drop_emptied_grants(job);
    if (job.gres_list_alloc != nullptr) {
        for_each_in<gres_state_t>(job.gres_list_alloc, compat::supply_device_amounts);
        for (const HeldNode& held : held_nodes(job)) count_grants(job, held);
        return;
    }
    try {
        if (job.gres_list_req != nullptr) grant_selected(job);
    } catch (...) {
        // A rebuild would take a part of the grant for all of it.
        compat::forget_grants(job);
        throw;
    }
    compat::describe_gres(job);
}

bool leave_gres(job_record_t& job) {
    if (job.gres_list_alloc == nullptr) return true;
    bool released = true;
    for (const HeldNode& held : held_nodes(job)) {
        if (held.node->gres_list != nullptr)
            released &= compat::release_gres(job, *held.node, held.offset, false);
    }
    return released;
}

bool shrink_gres(job_record_t& job, node_record_t& node, int offset) {
    keep_one_device_list_a_step(job);
    if (job.gres_list_alloc == nullptr || node.gres_list == nullptr) return true;
    const auto asked = items_of<gres_state_t>(job.gres_list_req);
    auto granted = items_of<gres_state_t>(job.gres_list_alloc);
    const bool released = compat::release_gres(job, node, offset, true);
    // That has freed each grant that lay on no other node. A new list could fail to be allocated.
    std::erase_if(granted,
                  [&](gres_state_t* gres) { return !contains(job.gres_list_alloc, gres); });
    for (const gres_state_t* gres : granted) {
        gres_job_state_t& state = job_state_of(*gres);
        // Slurm has closed the gap in the other arrays, and counted the node off.
        if (state.node_cnt == job.job_resrcs->nhosts) continue;
        ++state.node_cnt;
        compat::drop_device_amounts(state, offset);
        --state.node_cnt;
    }
    for (const gres_state_t* gres : asked) shrink_asked(job_state_of(*gres), offset);
    return released;
}

}  // namespace ledger::ctld
