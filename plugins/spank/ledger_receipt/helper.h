// Work that is done outside slurmstepd, so that it can outlive it and cannot hang it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "util/descriptor.h"

namespace ledger::receipt {

// Runs `work` in a process that is not slurmstepd's child and keeps none of its files open. Returns
// this end of a socket to it. `work` must not call Slurm, whose locks may be held. Call it only in
// slurmstepd itself: the process inherits the caller's namespaces, and the socket is open only in
// the caller and its later children.
util::Descriptor start_helper(const std::function<void(int socket)>& work);

void send_message(int socket, const std::string& message);
// Nothing if the other end is gone, or silent for too long.
std::optional<std::string> receive_message(int socket, std::chrono::milliseconds timeout);

}  // namespace ledger::receipt
