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
    Json::Members members{{"time", event.at}, {"kind", health::name_of(event.kind)}};
    if (!event.gres.empty()) {
        members.emplace_back("gres", event.gres);
        members.emplace_back("found", event.amount);
        members.emplace_back("configured", event.expected);
    } else {
        members.emplace_back(event.kind == Kind::kLostStep ? "job_id" : "seconds", event.amount);
    }
    return Json::object(members);
}

struct NodeHealth {
    std::string name;
    int suspicion;
    health::History history;
};

void print_health_json(const std::vector<NodeHealth>& nodes) {
    std::vector<Json> list;
    for (const auto& node : nodes) {
        std::vector<Json> events;
        for (const auto& event : node.history) events.push_back(event_json(event));
        list.push_back(
            Json::object({{"name", node.name}, {"suspicion", node.suspicion}, {"events", events}}));
    }
    print(Json::object({{"nodes", list}}));
}

void print_overview(const std::vector<NodeHealth>& nodes) {
    if (nodes.empty()) return print_line("Nothing is recorded about any node.");
    std::vector<Row> rows{{"NODE", "SUSPICION", "LAST_EVENT", ""}};
    for (const auto& node : nodes) {
        const Event& last = node.history.back();
        rows.push_back({node.name, to_string(node.suspicion), time_text(last.at), describe(last)});
    }
    rows.front().pop_back();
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

class Health : public Command {
public:
    Usage usage() override {
        return {"health",
                "Show or clear what is recorded about nodes",
                {{"NODES", "Show every event of these nodes", &ranges_},
                 {"--clear", "Forget what has happened to these nodes", &clear_}}};
    }

    Exit run(const Context& context) override {
        const Setup setup = load_setup(context);
        const auto records = load_health(setup);
        if (clear_.empty()) return show(context, setup, records);
        clear_.insert(clear_.end(), ranges_.begin(), ranges_.end());
        return clear(context, setup, named_nodes(clear_, setup, records), records);
    }

private:
    Exit show(const Context& context, const Setup& setup, const health::Records& records) {
        std::vector<NodeHealth> nodes;
        bool suspect = false;
        for (const auto& name :
             ranges_.empty() ? recorded_nodes(records) : named_nodes(ranges_, setup, records)) {
            const int level = health::suspicion(records.of(name), std::time(nullptr),
                                                setup.options.suspicion_half_life);
            nodes.push_back({name, level, records.of(name)});
            suspect |= level > 0;
        }
        (context.json      ? print_health_json
         : ranges_.empty() ? print_overview
                           : print_histories)(nodes);
        return suspect ? Exit::kFound : Exit::kOk;
    }

    static Exit clear(const Context& context, const Setup& setup,
                      const std::vector<std::string>& names, const health::Records& records) {
        // With no record yet there may be no directory, and slurmctld must be the one to make it.
        if (!records.nodes().empty()) {
            const auto problem =
                health::clear_nodes(setup.state_directory, names, std::time(nullptr));
            if (!problem.empty()) throw CommandError(problem);
        }
        if (context.json) {
            print(Json::object({{"cleared", names}}));
        } else {
            print_line("Cleared " + conf::compress_hosts(names) + '.');
        }
        return Exit::kOk;
    }

    std::vector<std::string> ranges_;
    std::vector<std::string> clear_;
};

}  // namespace

std::unique_ptr<Command> make_health() { return std::make_unique<Health>(); }

}  // namespace ledger::sledger
