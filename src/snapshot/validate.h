// Checks a snapshot's values. Its checksum shows only that the file is as it was written.
#pragma once

#include "snapshot/snapshot.h"

namespace ledger::snapshot {

// Throws std::runtime_error, with the cause, for a value that no slurmctld has.
void validate(const Snapshot& snapshot);

// A user's pending jobs are in a separate file, which may be from a time with other nodes.
bool names_only_known_nodes(const Request& request, size_t node_count);

}  // namespace ledger::snapshot
