// Builds one node's part of a job from what the node has free. It shares no code with the core.
#pragma once

#include "unit/scale/room.h"

namespace ledger::test {

constexpr size_t kMostWants = 3;

// The most that a share takes, where the request leaves the amount open.
struct Appetite {
    uint32_t tasks = kUnlimited;
    uint32_t devices = kMostDevices;  // of each job-wide GRES
};

struct Share {
    NodeIndex node = 0;
    uint32_t tasks = 0;
    BySocket cores{};
    std::array<uint64_t, kMostWants> devices{};  // a set for each want

    uint32_t device_count() const;
};

// The totals of the request are not read. Without binding or a limit for sockets, no share within
// the appetite is larger. With them, a larger one may exist, and so may one where none is found.
std::optional<Share> share_of(NodeIndex node, const Room& room, const Request& request,
                              Appetite appetite);

// Shares are added in ascending order of their nodes.
void add_share(const Share& share, const Room& room, const Request& request,
               Allocation& allocation);

}  // namespace ledger::test
