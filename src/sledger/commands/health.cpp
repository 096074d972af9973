// sledger health: shows and clears what is recorded about nodes.
#include <ctime>

#include "conf/hostlist.h"
#include "health/codec.h"
#include "health/files.h"
#include "sledger/client/setup.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

using health::Event;
using health::Kind;
using std::to_string;

std::string describe(const Event& event) {
    const std::string amount = to_string(event.amount);
    switch (event.kind) {
        case Kind::kBoot:
            return "booted in " + amount + " s";
        case Kind::kResumeFailed:
            return "did not resume within " + amount + " s";
        case Kind::kLateBoot:
            return "answered late, after " + amount + " s";
        case Kind::kLostStep:
            return "lost the batch step of job " + amount;
        case Kind::kGresShort:
        case Kind::kGresRestored:
            break;
    }
    return "reported " + amount + " of " + to_string(event.expected) + ' ' + event.gres;
}

Json event_json(const Event& event) {
    Json json{{"time", event.at}, {"kind", health::name_of(event.kind)}};
    if (event.gres.empty()) {
        json[event.kind == Kind::kLostStep ? "job_id" : "seconds"] = event.amount;
    } else {
        json.update(
            {{"gres", event.gres}, {"found", event.amount}, {"configured", event.expected}});
    }
    return json;
}

struct NodeHealth {
    std::string name;
    int suspicion;
    health::History history;
};

Json health_json(const NodeHealth& node) {
    return {{"name", node.name},
            {"suspicion", node.suspicion},
            {"events", json_array(node.history, event_json)}};
}

void print_overview(const std::vector<NodeHealth>& nodes) {
    if (nodes.empty()) return print_line("Nothing is recorded about any node.");
    std::vector<Row> rows{{"NODE", "SUSPICION", "LAST_EVENT"}};
    for (const auto& node : nodes) {
        const Event& last = node.history.back();
        rows.push_back({node.name, to_string(node.suspicion), time_text(last.at), describe(last)});
    }
    print_table(rows);
}

void print_histories(const std::vector<NodeHealth>& nodes) {
    for (const auto& node : nodes) {
        print_line(node.name + ": " +
                   (node.history.empty() ? "nothing recorded"
                                         : "suspicion " + to_string(node.suspicion) + " of 3"));
        for (const auto& event : node.history) {
            print_line("  " + time_text(event.at) + "  " + describe(event));
        }
    }
}

}  // namespace

Exit run_health(const Context& context, const Names& ranges) {
    const Setup setup = load_setup(context);
    const auto records = load_health(setup);
    std::vector<NodeHealth> nodes;
    for (const auto& name : named_nodes(ranges, setup, records)) {
        const int level = health::suspicion(records.of(name), std::time(nullptr),
                                            setup.options.suspicion_half_life);
        nodes.push_back({name, level, records.of(name)});
    }
    if (context.json) {
        print({{"nodes", json_array(nodes, health_json)}});
    } else {
        ranges.empty() ? print_overview(nodes) : print_histories(nodes);
    }
    const auto is_suspect = [](const NodeHealth& node) { return node.suspicion > 0; };
    return std::ranges::any_of(nodes, is_suspect) ? Exit::kFound : Exit::kOk;
}

Exit run_health_clear(const Context& context, const Names& ranges) {
    const Setup setup = load_setup(context);
    const auto records = load_health(setup);
    const Names names = named_nodes(ranges, setup, records);
    // With no record yet there may be no directory, and slurmctld must be the one to make it.
    if (!records.nodes().empty()) {
        const auto problem = health::clear_nodes(setup.state_directory, names, std::time(nullptr));
        if (!problem.empty()) throw CommandError(problem);
    }
    context.json ? print({{"cleared", names}})
                 : print_line("Cleared " + conf::compress_hosts(names) + '.');
    return Exit::kOk;
}

}  // namespace ledger::sledger
