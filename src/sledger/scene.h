// The snapshot, as subcommands need it. These throw Failure.
#pragma once

#include "sledger/command.h"
#include "sledger/json.h"
#include "snapshot/scene.h"

namespace ledger::sledger {

using snapshot::Scene;

struct SceneSource {
    explicit SceneSource(const Context& context);
    [[nodiscard]] Scene load() const;

    std::string directory;
};

inline Scene load_scene(const Context& context) { return SceneSource(context).load(); }

// "Snapshot: 3 s old", with a warning if slurmctld should have replaced it by now.
std::string age_line(const Scene& scene);
// The value of "snapshot" in JSON.
Json age_json(const Scene& scene);

// All nodes if the name is empty.
NodeSet nodes_of_partition(const Scene& scene, const std::string& name);
std::string host_list(const Scene& scene, const std::vector<NodeIndex>& nodes);

std::string user_name(snapshot::UserId user);
// "45 s", "12 min", "3 h 5 min".
std::string duration_text(int64_t seconds);
// "500 MiB", "15.6 GiB".
std::string memory_text(Mebibytes memory);

}  // namespace ledger::sledger
