// sledger power: how long nodes take to boot, and the ResumeTimeout that would cover them.
#include <algorithm>

#include "conf/text.h"
#include "health/boots.h"
#include "sledger/client/setup.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

using health::Seconds;
using std::to_string;

constexpr Seconds kSlurmsResumeTimeout = 60;

struct NodeBoots {
    std::string name;
    health::BootSummary summary;
    Seconds timeout;  // As configured now.
    std::optional<Seconds> covering;

    [[nodiscard]] bool needs_longer() const { return summary.slowest > timeout; }
};

// The longest that one of the node's partitions sets, or else the cluster's.
Seconds resume_timeout(const conf::ClusterConf& config, const std::string& name) {
    const conf::Node* node = config.find_node(name);
    std::optional<uint64_t> timeout;
    for (const auto& partition : config.partitions) {
        const auto* own = partition.settings.find("ResumeTimeout");
        if (own && node &&
            std::ranges::binary_search(partition.nodes, size_t(node - config.nodes.data()))) {
            timeout = std::max(timeout, conf::parse_number(own->value));
        }
    }
    if (!timeout) timeout = conf::parse_number(config.setting("ResumeTimeout"));
    return timeout.value_or(kSlurmsResumeTimeout);
}

std::optional<Seconds> covering_all(const std::vector<NodeBoots>& nodes) {
    std::optional<Seconds> longest;
    for (const auto& node : nodes) longest = std::max(longest, node.covering);
    return longest;
}

std::string cell(std::optional<Seconds> seconds) { return seconds ? to_string(*seconds) : "-"; }

void print_boots_text(const std::vector<NodeBoots>& nodes) {
    if (nodes.empty()) return print_line("No boot has been recorded.");
    std::vector<Row> rows{
        {"NODE", "IN_TIME", "LATE", "NEVER", "MEDIAN_S", "SLOWEST_S", "TIMEOUT_S", "COVERED_BY_S"}};
    for (const auto& [name, boots, timeout, covering] : nodes) {
        rows.push_back({name, to_string(boots.boots), to_string(boots.late),
                        to_string(boots.failed), cell(boots.median), cell(boots.slowest),
                        cell(timeout), cell(covering)});
    }
    print_table(rows);
    if (std::ranges::any_of(nodes, &NodeBoots::needs_longer)) {
        print_line();
        print_line("ResumeTimeout=" + cell(covering_all(nodes)) +
                   " would have covered every node that answered.");
    }
}

Json boots_json(const NodeBoots& node) {
    const auto& [name, boots, timeout, covering] = node;
    return {{"name", name},
            {"in_time", boots.boots},
            {"late", boots.late},
            {"never", boots.failed},
            {"median_seconds", boots.median},
            {"slowest_seconds", boots.slowest},
            {"resume_timeout", timeout},
            {"covering_timeout", covering}};
}

}  // namespace

Exit run_power(const Context& context, const Names& ranges) {
    const Setup setup = load_setup(context);
    const auto records = load_health(setup);
    std::vector<NodeBoots> nodes;
    for (const auto& name : named_nodes(ranges, setup, records)) {
        NodeBoots node{name, health::summarize_boots(records.of(name)), 0, {}};
        if (ranges.empty() && !node.summary.slowest && node.summary.failed == 0) continue;
        node.timeout = resume_timeout(setup.config, name);
        if (node.summary.slowest) node.covering = health::covering_timeout(*node.summary.slowest);
        nodes.push_back(std::move(node));
    }
    if (context.json) {
        print(
            {{"nodes", json_array(nodes, boots_json)}, {"covering_timeout", covering_all(nodes)}});
    } else {
        print_boots_text(nodes);
    }
    return std::ranges::any_of(nodes, &NodeBoots::needs_longer) ? Exit::kFound : Exit::kOk;
}

}  // namespace ledger::sledger
