// sledger audit: compares the ledger with what squeue and sinfo report.
//
// The two are never of one moment. So a difference counts only in a snapshot that was taken between
// two reports, and only for a job or a node of which both reports say the same.
#include <ctime>
#include <set>
#include <thread>

#include "conf/hostlist.h"
#include "conf/text.h"
#include "sledger/client/slurm_commands.h"
#include "sledger/client/snapshot.h"
#include "sledger/output/terminal.h"
#include "snapshot/rate_limiter.h"
#include "snapshot/reason_text.h"

namespace ledger::sledger {
namespace {

using std::to_string;

// A subject, such as "job 7", and one of its properties.
using Key = std::pair<std::string, std::string>;
using Facts = std::map<Key, std::string>;

std::string sorted_hosts(std::vector<std::string> names) {
    std::ranges::sort(names);
    return conf::compress_hosts(names);
}

void add_job(const LoadedSnapshot& loaded, const Record& record, Facts& facts) {
    const std::string job = "job " + to_string(static_cast<uint32_t>(record.id));
    std::vector<std::string> names;
    for (const Holding& holding : record.allocation.holdings()) {
        names.push_back(loaded.name_of(holding.node));
    }
    facts[{job, "nodes"}] = sorted_hosts(std::move(names));
    facts[{job, "partition"}] = record.partition;
    // The ledger does not follow gang scheduling's time slices.
    if (!loaded.snapshot().policy.gang) facts[{job, "suspended"}] = record.suspended ? "yes" : "no";
}

void add_node(const LoadedSnapshot& loaded, NodeIndex index, Facts& facts) {
    const std::string node = "node " + loaded.name_of(index);
    Mebibytes memory;
    std::map<GresKind, uint64_t> used;
    for (const NodeJob& node_job : loaded.ledger().node_jobs(index)) {
        memory = memory + node_job.memory();
        for (const GresHold& hold : node_job.record().allocation.gres(node_job.holding)) {
            used[hold.kind] += hold.total();
        }
    }
    if (memory.count != 0) facts[{node, "memory"}] = to_string(memory.count);
    for (const auto& [kind, count] : used) {
        const auto name = loaded.snapshot().gres_names.find(kind);
        if (name == loaded.snapshot().gres_names.end()) continue;
        facts[{node, "gres/" + name->second}] = to_string(count);
    }
}

Facts facts_of(const LoadedSnapshot& loaded) {
    Facts facts;
    for (const auto& job : loaded.snapshot().running) add_job(loaded, job.record, facts);
    nodes_of_partition(loaded, "").for_each([&](NodeIndex node) { add_node(loaded, node, facts); });
    return facts;
}

struct Report {
    Facts facts;
    // A job's state, start and nodes, for all that slurmctld remembers.
    std::map<std::string, std::pair<std::string, std::vector<std::string>>> histories;
};

void read_jobs(bool gang, Report& report) {
    for (const Fields& row :
         query({"squeue", "--all", "--states=all"},
               {"JobID", "State", "Partition", "NodeList", "StartTime", "RestartCnt"})) {
        const std::string job = "job " + row.text("JobID");
        const std::string& state = row.text("State");
        const auto hosts =
            conf::expand_hosts(row.text("NodeList")).value_or(std::vector<std::string>{});
        if (state == "PENDING" && row.number("RestartCnt") == 0) continue;
        report.histories[job] = {state + row.text("StartTime") + row.text("NodeList"), hosts};
        if (!conf::list_has("RUNNING,SUSPENDED,CONFIGURING,STOPPED,SIGNALING,RESIZING", state))
            continue;
        report.facts[{job, "nodes"}] = sorted_hosts(hosts);
        report.facts[{job, "partition"}] =
            row.text("Partition").substr(0, row.text("Partition").find(','));
        if (!gang) report.facts[{job, "suspended"}] = state == "SUSPENDED" ? "yes" : "no";
    }
}

void reported_nodes(Report& report) {
    for (const Fields& row :
         query({"sinfo", "--all", "--Node"}, {"NodeList", "AllocMem", "GresUsed"})) {
        const std::string node = "node " + row.text("NodeList");
        if (row.number("AllocMem") != 0) report.facts[{node, "memory"}] = row.text("AllocMem");
        std::map<std::string, uint64_t> used;
        for (std::string item : conf::split(row.text("GresUsed"))) {
            // NAME[:TYPE]:COUNT(DETAILS), where the type may be "(null)".
            if (const size_t none = item.find(":(null)"); none != std::string::npos)
                item.erase(none, 7);
            const auto parts = conf::split(item.substr(0, item.find('(')), ':');
            if (!parts.empty())
                used[parts[0]] += conf::parse_scaled_number(parts.back()).value_or(0);
        }
        for (const auto& [name, count] : used) {
            if (count != 0) report.facts[{node, "gres/" + name}] = to_string(count);
        }
        report.histories[node];
    }
}

Report ask_slurmctld(const LoadedSnapshot& loaded) {
    Report report;
    read_jobs(loaded.snapshot().policy.gang, report);
    reported_nodes(report);
    return report;
}

std::string value_of(const Facts& facts, const Key& key) {
    const auto found = facts.find(key);
    return found == facts.end() ? "none" : found->second;
}

// The jobs that started, ended or changed between two reports, and their nodes.
std::set<std::string> unsettled(const Report& before, const Report& after) {
    std::set<std::string> subjects;
    for (const auto& [one, other] : {std::pair{&before, &after}, {&after, &before}}) {
        for (const auto& [subject, history] : one->histories) {
            const auto same = other->histories.find(subject);
            if (same != other->histories.end() && same->second == history) continue;
            subjects.insert(subject);
            for (const std::string& node : history.second) subjects.insert("node " + node);
        }
    }
    return subjects;
}

struct Difference {
    Key key;
    std::string ours;
    std::string theirs;
};

std::vector<Difference> compare(const Facts& ours, const Report& before, const Report& after) {
    const std::set<std::string> moving = unsettled(before, after);
    Facts all = ours;
    all.insert(after.facts.begin(), after.facts.end());
    std::vector<Difference> differences;
    for (const auto& [key, ignored] : all) {
        const Difference pair{key, value_of(ours, key), value_of(after.facts, key)};
        // sinfo leaves out a node that is in no partition, or is hidden while powered down.
        const bool unlisted =
            key.first.starts_with("node ") && !after.histories.contains(key.first);
        if (pair.ours != pair.theirs && pair.theirs == value_of(before.facts, key) &&
            !moving.contains(key.first) && !unlisted) {
            differences.push_back(pair);
        }
    }
    return differences;
}

// Returns false if none came in time.
bool await_snapshot(const SnapshotSource& source, Time after,
                    std::optional<LoadedSnapshot>& loaded) {
    const int64_t interval = loaded->snapshot().interval;
    const int64_t deadline = after.seconds + 5 + 2 * interval * snapshot::kMostIntervals;
    while (loaded->snapshot().taken <= after) {
        if (std::time(nullptr) > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        loaded.emplace(source.load());
    }
    return true;
}

void print_differences_json(const LoadedSnapshot& loaded,
                            const std::vector<Difference>& differences) {
    std::vector<Json> list;
    list.reserve(differences.size());
    for (const auto& [key, ours, theirs] : differences) {
        list.push_back(Json::object({{"subject", key.first},
                                     {"property", key.second},
                                     {"ledger", ours},
                                     {"slurmctld", theirs}}));
    }
    print(Json::object({{"jobs", loaded.ledger().job_count()},
                        {"differences", list},
                        {"failed_audits", loaded.snapshot().statistics.failed_audits},
                        {"snapshot", age_json(loaded)}}));
}

void print_differences_text(const LoadedSnapshot& loaded,
                            const std::vector<Difference>& differences) {
    std::vector<Row> rows{{"SUBJECT", "PROPERTY", "LEDGER", "SLURMCTLD"}};
    for (const auto& [key, ours, theirs] : differences) {
        rows.push_back({key.first, key.second, ours, theirs});
    }
    if (differences.empty()) {
        print_line("The ledger and slurmctld agree on " +
                   snapshot::counted(loaded.ledger().job_count(), "job") + " and " +
                   snapshot::counted(nodes_of_partition(loaded, "").count(), "node") + '.');
    } else {
        print_table(rows);
    }
    if (const uint64_t failed = loaded.snapshot().statistics.failed_audits; failed != 0) {
        print_line("The plugin has rebuilt the ledger " + snapshot::counted(failed, "time") +
                   " after an audit of its own; see slurmctld's log.");
    }
    print_line(age_line(loaded));
}

class Audit : public Command {
public:
    Usage usage() override {
        return {"audit", "Compare the ledger with what slurmctld reports", {}};
    }

    Exit run(const Context& context) override {
        const SnapshotSource source(context);
        std::optional<LoadedSnapshot> loaded(source.load());
        if (loaded->snapshot().anonymous) {
            throw CommandError("jobs are private, so only root and SlurmUser can audit them");
        }
        const Report before = ask_slurmctld(*loaded);
        auto differences = compare(facts_of(*loaded), before, before);
        if (!differences.empty()) {
            if (await_snapshot(source, Time{std::time(nullptr)}, loaded)) {
                differences = compare(facts_of(*loaded), before, ask_slurmctld(*loaded));
            } else {
                warn("slurmctld has written no newer snapshot");
            }
        }
        context.json ? print_differences_json(*loaded, differences)
                     : print_differences_text(*loaded, differences);
        return differences.empty() ? Exit::kOk : Exit::kFound;
    }
};

}  // namespace

std::unique_ptr<Command> make_audit() { return std::make_unique<Audit>(); }

}  // namespace ledger::sledger
