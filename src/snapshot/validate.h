// A checksum shows that a file is as it was written, not that the core can work with what it says.
#pragma once

#include "snapshot/snapshot.h"

namespace ledger::snapshot {

// Throws std::runtime_error, with the cause, for a value that no slurmctld has.
void validate(const Snapshot& snapshot);

// A user's waiting jobs are in a file of their own, which can be of another moment's nodes.
bool names_only_known_nodes(const Request& request, size_t node_count);

}  // namespace ledger::snapshot
