#include "slurm/gres_shortfall.h"

#include <algorithm>
#include <utility>

#include "slurm/read_record.h"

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
            count = plus(count, held.gres_cnt_node_alloc[offset]);
    }
    return count;
}

// slurmctld replaces the request of a job with whole nodes by a list of all that any of them has.
uint64_t least_of_whole_node(const gres_state_t& want, const node_record_t& node) {
    const auto is_on_node = [&](const gres_state_t* pool) {
        return pool->plugin_id == want.plugin_id && node_state_of(*pool).gres_cnt_avail > 0;
    };
    const bool is_due = job_state_of(want).type_name == nullptr &&
                        std::ranges::any_of(items_of<gres_state_t>(node.gres_list), is_on_node);
    return is_due ? 1 : 0;
}

template <typename Least>
std::optional<std::string> first_shortfall(const job_record_t& job, Least least) {
    const auto wants = items_of<gres_state_t>(job.gres_list_req);
    if (wants.empty()) return std::nullopt;
    const auto grants = items_of<gres_state_t>(job.gres_list_alloc);
    for (const HeldNode& held : held_nodes(job)) {
        for (const gres_state_t* want : wants) {
            const uint64_t due = has_whole_nodes(job) && !compat::is_explicit(*want)
                                     ? least_of_whole_node(*want, *held.node)
                                     : least(job_state_of(*want), held.node->index);
            const uint64_t granted = granted_of(*want, grants, held.offset);
            if (granted >= due) continue;
            return std::to_string(granted) + " of " + std::to_string(due) + " " +
                   text_of(want->gres_name) + " on " + held.node->name;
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
    return first_shortfall(job, [](const gres_job_state_t& want, NodeIndex) {
        return std::max({want.gres_per_node, want.gres_per_socket, want.gres_per_task,
                         std::min<uint64_t>(want.gres_per_job, 1)});
    });
}

}  // namespace ledger::ctld
