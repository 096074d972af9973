// A snapshot as the payload of a file.
#pragma once

#include "snapshot/snapshot.h"
#include "util/file.h"

namespace ledger::snapshot {

extern const util::Format kFormat;

std::string encode(const Snapshot& snapshot);
// Throws std::runtime_error for a payload that is not a snapshot.
Snapshot decode(std::string_view payload);

}  // namespace ledger::snapshot
