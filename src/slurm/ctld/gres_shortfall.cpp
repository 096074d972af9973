#include "slurm/ctld/gres_shortfall.h"

#include <algorithm>
#include <utility>

#include "slurm/ctld/read_record.h"

namespace ledger::ctld {
namespace {

uint64_t granted_of(const gres_state_t& want, std::span<gres_state_t* const> grants, int offset) {
    const gres_job_state_t& asked = job_state_of(want);
    uint64_t count = 0;
    for (const gres_state_t* grant : grants) {
        const gres_job_state_t& held = job_state_of(*grant);
        const bool matches = grant->plugin_id == want.plugin_id &&
                             (asked.type_name == nullptr || asked.type_id == held.type_id);
        if (matches && held.gres_cnt_node_alloc != nullptr && std::cmp_less(offset, held.node_cnt))
            count = add_sat(count, held.gres_cnt_node_alloc[offset]);
    }
    return count;
}

std::string describe(uint64_t granted, uint64_t due, const gres_state_t& want) {
    return std::to_string(granted) + " of " + std::to_string(due) + " " + text_of(want.gres_name);
}

// slurmctld replaces the request of a job with whole nodes by a list of all that any of them has.
uint64_t least_of_whole_node(const gres_state_t& want, const node_record_t& node) {
    const gres_job_state_t& asked = job_state_of(want);
    const auto is_on_node = [&](const gres_state_t* pool) {
        const gres_node_state_t& state = node_state_of(*pool);
        if (pool->plugin_id != want.plugin_id) return false;
        if (asked.type_name == nullptr) return state.gres_cnt_avail > 0;
        // MPS serves one device at a time, so a second type of it is rightly not granted.
        if (gres_id_shared(want.config_flags)) return false;
        for (uint16_t type = 0; type < state.type_cnt; ++type) {
            if (state.type_id[type] == asked.type_id) return state.type_cnt_avail[type] > 0;
        }
        return false;
    };
    return std::ranges::any_of(items_of<gres_state_t>(node.gres_list), is_on_node) ? 1 : 0;
}

// A job that has shrunk keeps the totals that it first asked for.
std::optional<std::string> shortfall_of_totals(const job_record_t& job) {
    if (job.resize_time != 0 || has_whole_nodes(job) || job.gres_list_req == nullptr)
        return std::nullopt;
    const auto grants = items_of<gres_state_t>(job.gres_list_alloc);
    const auto nodes = held_nodes(job);
    if (nodes.empty() || nodes.size() != job.job_resrcs->nhosts) return std::nullopt;
    for (const gres_state_t* want : items_of<gres_state_t>(job.gres_list_req)) {
        const uint64_t due = job_state_of(*want).gres_per_job;
        uint64_t granted = 0;
        for (const HeldNode& held : nodes)
            granted = add_sat(granted, granted_of(*want, grants, held.offset));
        if (granted < due) return describe(granted, due, *want);
    }
    return std::nullopt;
}

template <typename Least>
std::optional<std::string> first_shortfall(const job_record_t& job, Least least) {
    const auto wants = items_of<gres_state_t>(job.gres_list_req);
    if (wants.empty()) return std::nullopt;
    const auto grants = items_of<gres_state_t>(job.gres_list_alloc);
    for (const HeldNode& held : held_nodes(job)) {
        for (const gres_state_t* want : wants) {
            const uint64_t due = has_whole_nodes(job) && !is_explicit(*want)
                                     ? least_of_whole_node(*want, *held.node)
                                     : least(job_state_of(*want), held.node->index);
            const uint64_t granted = granted_of(*want, grants, held.offset);
            if (granted < due) return describe(granted, due, *want) + " on " + held.node->name;
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> shortfall_of_grant(const job_record_t& job) {
    return first_shortfall(job, [](const gres_job_state_t& want, NodeIndex node) -> uint64_t {
        const bool selected = want.gres_cnt_node_select != nullptr && node < want.total_node_cnt;
        return selected ? want.gres_cnt_node_select[node] : 0;
    });
}

std::optional<std::string> shortfall_of_request(const job_record_t& job) {
    auto on_a_node = first_shortfall(job, [](const gres_job_state_t& want, NodeIndex) {
        return std::max({want.gres_per_node, want.gres_per_socket, want.gres_per_task,
                         std::min<uint64_t>(want.gres_per_job, 1)});
    });
    return on_a_node ? on_a_node : shortfall_of_totals(job);
}

}  // namespace ledger::ctld
