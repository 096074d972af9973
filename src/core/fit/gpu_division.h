// Divides a job's GPUs on one node among the groups of sockets that they are near.
#pragma once

#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "core/model/units.h"

namespace ledger {

// A count for each entry of Request::gres; zero for those that are not whole GPUs.
using GpuCounts = std::vector<uint32_t>;
// What each group gives.
using GpuDivision = std::vector<GpuCounts>;
// The cores that must go with this many GPUs of a group; nothing if the group lacks them.
using CoresBeside = std::function<std::optional<uint32_t>(size_t group, uint32_t gpus)>;

inline uint32_t total_of(std::span<const uint32_t> counts) {
    return std::accumulate(counts.begin(), counts.end(), 0U);
}

// The division that takes the fewest cores. Among those it takes the fewest groups, then the
// groups with the fewest free GPUs, and then the most even parts.
std::optional<GpuDivision> divide_gpus(const GpuCounts& wanted, const GpuDivision& free,
                                       const CoresBeside& cores_beside);

}  // namespace ledger
