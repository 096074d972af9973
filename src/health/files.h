// The health records in the state directory.
//
// Each file has one writer: slurmctld writes the records, and sledger writes when each node was
// cleared. Both apply the second to the first, so clearing works whether or not slurmctld runs.
#pragma once

#include <string>
#include <vector>

#include "health/records.h"
#include "util/file.h"

namespace ledger::health {

inline constexpr util::Format kHealthFormat{"health", 1};
inline constexpr util::Format kClearedFormat{"health-cleared", 1};

std::string health_path(const std::string& directory);
std::string cleared_path(const std::string& directory);

// The value is empty unless the status is kOk.
template <typename Value>
struct Loaded {
    Value value;
    util::Status status = util::Status::kOk;
    std::string problem;

    [[nodiscard]] bool usable() const {
        return status == util::Status::kOk || status == util::Status::kMissing;
    }
};

Loaded<Records> load_records(const std::string& directory);
Loaded<Clearances> load_clearances(const std::string& directory);

// Voids what has happened to these nodes until `now`. Returns what went wrong, or nothing.
[[nodiscard]] std::string clear_nodes(const std::string& directory,
                                      const std::vector<std::string>& nodes, Time now);

}  // namespace ledger::health
