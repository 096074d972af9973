#include "sledger/client/rescue_view.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "conf/cluster_conf.h"
#include "conf/hostlist.h"
#include "conf/text.h"
#include "sledger/client/slurm_commands.h"

namespace ledger::sledger {
namespace {

Names hosts(const std::string& text) { return conf::expand_hosts(text).value_or(Names()); }

// Slurm writes sizes such as 1.50G.
double scaled(const std::string& text) {
    char* unit = nullptr;
    const double number = std::strtod(text.c_str(), &unit);
    const size_t power = std::string_view("KMGTP").find(*unit);
    return power == std::string_view::npos ? number : std::ldexp(number, 10 * (int(power) + 1));
}

// From "cpu=4,mem=2G,node=2,gres/gpu=2", which holds only the GRES that accounting tracks.
void add_shares(const std::string& tres, size_t node_count, Amounts& per_node) {
    for (const auto& item : conf::split(tres)) {
        std::string name = item.substr(0, item.find('='));
        if (name == item || (name != "cpu" && name != "mem" && !name.starts_with("gres/")))
            continue;
        const double total = scaled(item.substr(name.size() + 1)) / (name == "mem" ? 1 << 20 : 1);
        if (name.starts_with("gres/")) name.erase(0, 5);
        per_node[name] = static_cast<uint64_t>(std::ceil(total / static_cast<double>(node_count)));
    }
}

// From "gres:gpu:2", "gres/gpu:a100=2" or "gpu:2(IDX:0-1)". Typed GRES count under both names.
Amounts gres_amounts(const std::string& text) {
    Amounts amounts;
    for (auto item : conf::split(text)) {
        if (item.starts_with("gres:") || item.starts_with("gres/")) item.erase(0, 5);
        if (const size_t none = item.find(":(null)"); none != std::string::npos)
            item.erase(none, 7);
        std::ranges::replace(item, '=', ':');
        const auto counts = conf::parse_gres_counts(item);
        if (!counts || counts->empty()) continue;
        const auto& gres = counts->front();
        amounts[gres.name] += gres.count;
        if (!gres.type.empty()) amounts[gres.name + ':' + gres.type] += gres.count;
    }
    return amounts;
}

Amounts needs_of(const Fields& job, size_t node_count) {
    Amounts needs;
    add_shares(job.text("tres-alloc"), node_count, needs);
    const auto at_least = [&](const char* field, uint64_t times, uint64_t parts) {
        for (const auto& [name, count] : gres_amounts(job.text(field))) {
            needs[name] = std::max(needs[name], (count * times + parts - 1) / parts);
        }
    };
    at_least("tres-per-node", 1, 1);
    at_least("tres-per-socket", 1, 1);
    at_least("tres-per-job", 1, node_count);
    at_least("tres-per-task", std::max<uint64_t>(job.number("NumTasks"), 1), node_count);
    return needs;
}

std::string obstacle_of(const Fields& job) {
    if (job.number("BatchFlag") == 0) return "it is not a batch job";
    if (job.number("Requeue") == 0) return "it may not be requeued";
    if (job.number("HetJobID") != 0) return "it is part of a heterogeneous job";
    if (!job.text("ReqNodes").empty()) return "it asks for nodes by name";
    if (!job.text("Reservation").empty()) return "it is in a reservation";
    if (job.number("Contiguous") != 0) return "it asks for contiguous nodes";
    if (job.number("Reboot") != 0) return "it asks for its nodes to be rebooted";
    return {};
}

// Before 23.11, a job that leaves a cloud node before it boots cannot be launched on any other
// kind, unless the nodes are in DNS or our select plugin mends the job.
bool jobs_are_bound_to_cloud() {
    const std::string shown = conf::lower(run_slurm({"scontrol", "show", "config"}));
    std::map<std::string, std::string> settings;
    for (size_t start = 0, end = 0; (end = shown.find('\n', start)) != std::string::npos;
         start = end + 1) {
        const Names sides = conf::split(shown.substr(start, end - start), '=');
        if (sides.size() > 1) settings[sides[0]] = shown.substr(start, end - start);
    }
    const auto has = [&](const char* key, const char* text) {
        return settings[key].find(text) != std::string::npos;
    };
    const bool old = has("slurm_version", "= 22.05") || has("slurm_version", "= 23.02");
    return old && !has("selecttype", "ledger") && !has("slurmctldparameters", "cloud_dns");
}

void read_state(const std::string& text, RescueNode& node) {
    const Names words = conf::split(conf::lower(text), '+');
    const auto among = [](const char* list) {
        return [list](const std::string& word) { return conf::list_has(list, word); };
    };
    node.powered_down = std::ranges::any_of(words, among("powered_down,powering_up,powering_down"));
    node.usable =
        std::ranges::all_of(words, among("idle,mixed,allocated,cloud,dynamic,dynamic_norm"));
    node.cloud = std::ranges::any_of(words, among("cloud"));
    node.idle = std::ranges::any_of(words, among("idle"));
}

RescueNode read_node(const Fields& row) {
    RescueNode node;
    node.name = row.text("NodeList");
    node.features = conf::split(row.text("features_act"));
    node.weight = row.number("Weight");
    read_state(row.text("StateComplete"), node);
    node.free = gres_amounts(row.text("Gres"));
    node.free["mem"] = row.number("Memory");
    Amounts used = gres_amounts(row.text("GresUsed"));
    used["mem"] = row.number("AllocMem");
    for (const auto& [name, count] : used) node.free[name] -= std::min(count, node.free[name]);
    const Names cpus = conf::split(row.text("CPUsState"), '/');  // allocated/idle/other/total
    node.free["cpu"] = cpus.size() > 1 ? conf::parse_number(cpus[1]).value_or(0) : 0;
    return node;
}

}  // namespace

std::vector<ConfiguringJob> look_at_waiting_jobs(uint32_t seconds) {
    std::vector<ConfiguringJob> jobs;
    for (const auto& row : query(
             {"squeue", "--all", "--states=CONFIGURING", "--sort=-p,i"},
             {"JobID",      "Partition",     "NodeList",        "ExcNodes",     "ReqNodes",
              "Feature",    "OverSubscribe", "StartTime",       "BatchFlag",    "Requeue",
              "HetJobID",   "Reservation",   "Contiguous",      "Reboot",       "NumTasks",
              "tres-alloc", "tres-per-node", "tres-per-socket", "tres-per-job", "tres-per-task"})) {
        const Names nodes = hosts(row.text("NodeList"));
        const auto waited = std::time(nullptr) - static_cast<time_t>(row.number("StartTime"));
        if (nodes.empty() || (seconds > 0 && waited < seconds)) continue;
        jobs.push_back({static_cast<uint32_t>(row.number("JobID")), row.text("Partition"), nodes,
                        hosts(row.text("ExcNodes")), row.text("Feature"),
                        !conf::list_has("OK,YES", row.text("OverSubscribe")),
                        needs_of(row, nodes.size()), obstacle_of(row)});
    }
    if (!jobs.empty() && jobs_are_bound_to_cloud()) {
        for (auto& job : jobs) job.bound_to_cloud = true;
    }
    return jobs;
}

std::vector<RescueNode> look_at_nodes(const Names& only) {
    Names command{"sinfo", "--all", "--Node", "--exact"};
    if (!only.empty()) command.push_back("--nodes=" + conf::compress_hosts(only));
    std::vector<RescueNode> nodes;
    std::map<std::string, size_t> places;
    for (const auto& row :
         query(command, {"NodeList", "PartitionName", "StateComplete", "CPUsState", "Memory",
                         "AllocMem", "Gres", "GresUsed", "features_act", "Weight"})) {
        const auto [place, is_new] = places.emplace(row.text("NodeList"), nodes.size());
        if (is_new) nodes.push_back(read_node(row));
        nodes[place->second].partitions.push_back(row.text("PartitionName"));
    }
    return nodes;
}

}  // namespace ledger::sledger
