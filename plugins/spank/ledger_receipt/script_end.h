// Learns how a batch script ended, from a process that is not its parent.
#pragma once

#include <sys/types.h>

#include <optional>

namespace ledger::receipt {

// Sent once the script is being watched. Until then slurmstepd keeps it from starting.
inline constexpr const char* kWatching = "watching";

// Returns the wait status, or nothing if it cannot be known or the script was told to stop.
// While slurmstepd lives it sends the status down `line`, and the script is not touched.
// If slurmstepd dies first, the script is traced, which is the only way left to its status.
std::optional<int> await_script_end(pid_t script, int line);

}  // namespace ledger::receipt
