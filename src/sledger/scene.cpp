#include "sledger/scene.h"

#include <pwd.h>

#include <ctime>

#include "config/hostlist.h"
#include "config/text.h"
#include "sledger/setup.h"
#include "snapshot/pace.h"
#include "snapshot/shelf.h"

namespace ledger::sledger {
namespace {

using std::to_string;

int64_t age_of(const Scene& scene) {
    return std::max<int64_t>(0, std::time(nullptr) - scene.snapshot().taken.seconds);
}

bool is_stale(const Scene& scene) {
    return age_of(scene) > int64_t{2} * snapshot::kMostIntervals * scene.snapshot().interval;
}

}  // namespace

SceneSource::SceneSource(const Context& context) {
    const Setup setup = load_setup(context);
    if (setup.options.snapshot_interval == 0) {
        throw Failure("there is no snapshot, because ledger.conf has SnapshotInterval=0");
    }
    const std::string& chosen = setup.options.snapshot_dir;
    directory = chosen.empty() ? setup.state_directory : chosen;
}

Scene SceneSource::load() const {
    try {
        return Scene(snapshot::load(directory));
    } catch (const std::runtime_error& error) {
        throw Failure(std::string(error.what()) +
                      "; select/cons_tres_ledger writes it to SnapshotDir, which must be readable "
                      "from here, and keeps it from users if PrivateData has nodes or partitions");
    }
}

std::string age_line(const Scene& scene) {
    return "Snapshot: " + duration_text(age_of(scene)) + " old" +
           (is_stale(scene) ? ", which is out of date. Is slurmctld running?" : ".");
}

Json age_json(const Scene& scene) {
    return Json::object({{"time", scene.snapshot().taken.seconds},
                         {"age_seconds", age_of(scene)},
                         {"stale", is_stale(scene)},
                         {"anonymous", scene.snapshot().anonymous}});
}

NodeSet nodes_of_partition(const Scene& scene, const std::string& name) {
    const snapshot::Queue* queue = scene.find_queue(name);
    if (!name.empty() && queue == nullptr) {
        throw Failure("there is no partition " + config::quote(name));
    }
    NodeSet nodes(scene.snapshot().nodes.size());
    for (NodeIndex node = 0; node < scene.snapshot().nodes.size(); ++node) {
        const bool member = queue == nullptr || queue->nodes.test(node);
        if (member && !scene.name_of(node).empty()) nodes.set(node);
    }
    return nodes;
}

std::string host_list(const Scene& scene, const std::vector<NodeIndex>& nodes) {
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const NodeIndex node : nodes) names.push_back(scene.name_of(node));
    return config::compress_hosts(names);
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
