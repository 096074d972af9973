// Chooses nodes and cores for an advance reservation, in releases that do not test it as a job.
#pragma once

#include <functional>
#include <optional>

#include "core/model/allocation.h"
#include "core/model/cluster.h"
#include "core/model/topology.h"

namespace ledger {

struct ReservationRequest {
    uint32_t nodes = 0;  // 0: as many as the cores need
    // Empty means whole nodes, one entry is a total, and several give the cores on each node.
    std::vector<uint32_t> cores{};
    bool first_cores = false;  // only the lowest-numbered cores of a node will do
};

// `taken` gives the cores of a node that cannot be reserved.
std::optional<Allocation> reserve(const Cluster& cluster, const Topology& topology,
                                  const ReservationRequest& request, const NodeSet& nodes,
                                  const std::function<CoreMask(NodeIndex)>& taken);

}  // namespace ledger
