// What a node has free, counted from the records of its jobs and not by the core.
#pragma once

#include "unit/core/checker.h"

namespace ledger::test {

constexpr uint32_t kMostSockets = 8;
constexpr uint32_t kMostDevices = 8;

using BySocket = std::array<uint32_t, kMostSockets>;

struct FreeDevices {
    uint64_t free = 0;
    std::array<uint64_t, kMostDevices> near{};  // a bit for each socket
    std::array<GresType, kMostDevices> type{};
};

struct Room {
    Room(const Shape& node_shape, const Neighbours& jobs);

    const FreeDevices& of(GresKind kind) const { return kind == kGpu ? gpus : nics; }
    uint64_t all_sockets() const { return low_bits(shape->sockets()); }

    const Shape* shape;
    bool is_idle;
    CoreMask cores;
    BySocket cores_on{};
    Mebibytes memory;
    FreeDevices gpus;
    FreeDevices nics;
};

// The jobs on each node of the cluster.
std::vector<Neighbours> jobs_by_node(const World& world);

}  // namespace ledger::test
