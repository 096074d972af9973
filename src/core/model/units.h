// Identifiers, units and the limits that the core is built for.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "util/arithmetic.h"

namespace ledger {

enum class JobId : uint32_t {};
enum class PartitionId : uint32_t {};
// A GRES name, such as "gpu", and a model within it, such as "a100". Both are opaque here.
enum class GresKind : uint32_t {};
enum class GresType : uint32_t { kAny = 0 };

// A position in the cluster's node table.
using NodeIndex = uint32_t;

constexpr uint32_t kMaxCoresPerNode = 1024;
constexpr uint32_t kMaxDevicesPerKind = 64;
constexpr uint32_t kUnlimited = std::numeric_limits<uint32_t>::max();

struct Mebibytes {
    uint64_t count = 0;

    auto operator<=>(const Mebibytes&) const = default;
    constexpr Mebibytes operator+(Mebibytes other) const { return {add_sat(count, other.count)}; }
    constexpr Mebibytes operator-(Mebibytes other) const { return {sub_sat(count, other.count)}; }
    constexpr Mebibytes operator*(uint64_t factor) const { return {mul_sat(count, factor)}; }
};

// Seconds since the epoch.
struct Time {
    int64_t seconds = 0;

    auto operator<=>(const Time&) const = default;
};

constexpr Time kAlways{std::numeric_limits<int64_t>::min()};
constexpr Time kNever{std::numeric_limits<int64_t>::max()};

}  // namespace ledger
