// Why a node, or the whole cluster, cannot take a job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ledger {

// The one reason that rules a node out.
enum class Refusal : uint8_t {
    kNone,
    kBlockClaimed,
    kNodeClaimed,
    kNoSuchGres,
    kGresUnreported,
    kGresBusy,
    kNotIdle,
    kCpus,
    kSockets,
    kPartitionLimit,
    kBinding,
    kMemory,
};

// Why the nodes that could each serve do not add up to a placement.
enum class PlacementFailure : uint8_t {
    kNone,
    kContradictory,
    kTooManyGresTypes,
    kRequiredNode,
    kTooFewNodes,
    kTooLittleInAll,
    kNoCombination,
    kSearchLimit,  // stays the last, for kFailureKinds
};
constexpr size_t kFailureKinds = static_cast<size_t>(PlacementFailure::kSearchLimit) + 1;

// Stable names, for JSON and metrics.
std::string_view name_of(Refusal refusal);
std::string_view name_of(PlacementFailure failure);

}  // namespace ledger
