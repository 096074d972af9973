// Learns how a batch script ended, from a process that is not its parent.
#pragma once

#include <sys/types.h>

#include <optional>

namespace ledger::receipt {

// Sent once the script is being watched. Until then slurmstepd keeps it from starting.
inline constexpr const char* kWatching = "watching";

// Returns the wait status, or nothing if it cannot be known or the script was told to stop.
// slurmstepd sends the script's process ID down `socket`, and later its status. The script is not
// touched unless slurmstepd dies first. Then it is traced, which is the only way to its status.
std::optional<int> await_script_end(pid_t stepd_pid, int socket);

}  // namespace ledger::receipt
