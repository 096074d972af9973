#include "sledger/client/snapshot.h"

#include <pwd.h>

#include <ctime>

#include "conf/hostlist.h"
#include "conf/text.h"
#include "sledger/client/setup.h"
#include "snapshot/directory.h"
#include "snapshot/rate_limiter.h"

namespace ledger::sledger {
namespace {

using std::to_string;

int64_t age_of(const LoadedSnapshot& loaded) {
    return std::max<int64_t>(0, std::time(nullptr) - loaded.snapshot().taken.seconds);
}

bool is_stale(const LoadedSnapshot& loaded) {
    return age_of(loaded) > int64_t{2} * snapshot::kMostIntervals * loaded.snapshot().interval;
}

}  // namespace

std::string find_snapshot_directory(const Context& context) {
    const Setup setup = load_setup(context);
    if (setup.options.snapshot_interval == 0) {
        throw CommandError("there is no snapshot, because ledger.conf has SnapshotInterval=0");
    }
    const std::string& chosen = setup.options.snapshot_dir;
    return chosen.empty() ? setup.state_directory : chosen;
}

LoadedSnapshot load_snapshot(const std::string& directory) {
    try {
        return LoadedSnapshot(snapshot::load(directory));
    } catch (const std::runtime_error& error) {
        throw CommandError(
            std::string(error.what()) +
            "; select/cons_tres_ledger writes it to SnapshotDir, which must be readable "
            "from here, and keeps it from users if PrivateData has nodes or partitions");
    }
}

std::string age_line(const LoadedSnapshot& loaded) {
    return "Snapshot: " + duration_text(age_of(loaded)) + " old" +
           (is_stale(loaded) ? ", which is out of date. Is slurmctld running?" : ".");
}

Json age_json(const LoadedSnapshot& loaded) {
    return {{"time", loaded.snapshot().taken.seconds},
            {"age_seconds", age_of(loaded)},
            {"stale", is_stale(loaded)},
            {"anonymous", loaded.snapshot().anonymous}};
}

NodeSet nodes_of_partition(const LoadedSnapshot& loaded, const std::string& name) {
    const snapshot::PartitionInfo* part = loaded.find_partition(name);
    if (!name.empty() && part == nullptr) {
        throw CommandError("there is no partition " + conf::quote(name));
    }
    NodeSet nodes(loaded.snapshot().nodes.size());
    for (NodeIndex node = 0; node < loaded.snapshot().nodes.size(); ++node) {
        const bool member = part == nullptr || part->nodes.test(node);
        if (member && !loaded.name_of(node).empty()) nodes.set(node);
    }
    return nodes;
}

std::string host_list(const LoadedSnapshot& loaded, const std::vector<NodeIndex>& nodes) {
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const NodeIndex node : nodes) names.push_back(loaded.name_of(node));
    return conf::compress_hosts(names);
}

std::string user_name(snapshot::UserId user) {
    static std::map<snapshot::UserId, std::string> known;
    const auto [entry, is_new] = known.try_emplace(user);
    if (is_new) {
        const passwd* account = getpwuid(static_cast<uid_t>(user));
        entry->second = account != nullptr ? account->pw_name : to_string(static_cast<uid_t>(user));
    }
    return entry->second;
}

std::string duration_text(int64_t seconds) {
    if (seconds < 120) return to_string(seconds) + " s";
    const int64_t minutes = (seconds + 30) / 60;
    const int64_t hours = minutes / 60;
    if (hours < 2) return to_string(minutes) + " min";
    if (hours < 48) return to_string(hours) + " h " + to_string(minutes % 60) + " min";
    return to_string((hours + 12) / 24) + " days";
}

std::string memory_text(Mebibytes memory) {
    if (memory.count < uint64_t{10} * 1024) return to_string(memory.count) + " MiB";
    return to_string(memory.count / 1024) + '.' + to_string(memory.count % 1024 * 10 / 1024) +
           " GiB";
}

}  // namespace ledger::sledger
