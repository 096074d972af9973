#include "sledger/rescue_plan.h"

#include <algorithm>

#include "conf/text.h"

namespace ledger::sledger {
namespace {

bool has(const Names& names, const std::string& name) {
    return std::ranges::find(names, name) != names.end();
}

bool is_simple(const std::string& constraint) {
    const bool mixed = constraint.find('|') != std::string::npos &&
                       constraint.find_first_of("&,") != std::string::npos;
    return !mixed && constraint.find_first_of("[(*!") == std::string::npos;
}

bool meets(const RescueNode& node, std::string constraint) {
    std::ranges::replace(constraint, ',', '&');
    return std::ranges::all_of(conf::split(constraint, '&'), [&](const std::string& choices) {
        return std::ranges::any_of(conf::split(choices, '|'),
                                   [&](auto& feature) { return has(node.features, feature); });
    });
}

bool is_eligible(const RescueNode& node, const ConfiguringJob& job) {
    return has(node.partitions, job.partition) && !has(job.excluded, node.name) &&
           meets(node, job.constraint);
}

bool has_room(const RescueNode& node, const ConfiguringJob& job) {
    if (has(job.nodes, node.name)) return true;  // The job frees its own part of this node.
    if (job.exclusive && !node.idle) return false;
    return std::ranges::all_of(job.per_node, [&](const auto& need) {
        const auto free = node.free.find(need.first);
        return free != node.free.end() && free->second >= need.second;
    });
}

void take(RescueNode& node, const ConfiguringJob& job) {
    if (has(job.nodes, node.name)) return;
    for (const auto& [name, amount] : job.per_node) node.free[name] -= amount;
    node.idle = false;
    node.usable = !job.exclusive;
}

// `nodes` are in order of weight.
void choose_nodes(const ConfiguringJob& job, std::vector<RescueNode>& nodes, Rescue& rescue) {
    const bool cloud_only = job.bound_to_cloud && std::ranges::any_of(nodes, [&](auto& node) {
                                return node.cloud && node.powered_down && has(job.nodes, node.name);
                            });
    std::vector<RescueNode*> chosen;
    for (auto& node : nodes) {
        if (chosen.size() == job.nodes.size()) break;
        if (cloud_only && !node.cloud) continue;
        if (node.usable && is_eligible(node, job) && has_room(node, job)) chosen.push_back(&node);
    }
    if (chosen.size() < job.nodes.size()) {
        rescue.why_not =
            cloud_only ? "too few cloud nodes are free, and this Slurm could launch it on no other"
                       : "too few nodes that suit it are free";
        return;
    }
    for (RescueNode* node : chosen) {
        take(*node, job);
        rescue.free.push_back(node->name);
    }
    // Otherwise slurmctld would power up a node of lower weight rather than use the free one.
    rescue.exclude = job.excluded;
    for (const auto& node : nodes) {
        const bool preferred = node.weight < chosen.back()->weight && is_eligible(node, job);
        if (node.powered_down && (preferred || has(job.nodes, node.name))) {
            rescue.exclude.push_back(node.name);
        }
    }
}

}  // namespace

std::vector<Rescue> plan_rescues(const std::vector<ConfiguringJob>& jobs,
                                 std::vector<RescueNode> nodes) {
    std::ranges::stable_sort(nodes, {}, &RescueNode::weight);
    std::vector<Rescue> rescues;
    for (const auto& job : jobs) {
        Rescue rescue{job.id, {}, {}, {}, job.obstacle};
        for (const auto& node : nodes) {
            if (node.powered_down && has(job.nodes, node.name)) rescue.booting.push_back(node.name);
        }
        if (rescue.booting.empty()) continue;
        if (rescue.why_not.empty() && !is_simple(job.constraint)) {
            rescue.why_not = "its constraint is more than a list of features";
        }
        if (rescue.why_not.empty()) choose_nodes(job, nodes, rescue);
        rescues.push_back(std::move(rescue));
    }
    return rescues;
}

}  // namespace ledger::sledger
