// Identifiers, units and the limits that the core is built for.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>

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

// Requests come from users, so arithmetic on them saturates rather than wraps.
constexpr uint64_t times(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<uint64_t>::max() : product;
}
constexpr uint64_t plus(uint64_t a, uint64_t b) {
    return a + b < a ? std::numeric_limits<uint64_t>::max() : a + b;
}
constexpr uint64_t minus(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }
constexpr uint64_t divide_up(uint64_t a, uint64_t b) {
    return b == 1 ? a : a / b + (a % b != 0 ? 1 : 0);
}

struct Mebibytes {
    uint64_t count = 0;

    auto operator<=>(const Mebibytes&) const = default;
    constexpr Mebibytes operator+(Mebibytes other) const { return {plus(count, other.count)}; }
    constexpr Mebibytes operator-(Mebibytes other) const { return {minus(count, other.count)}; }
    constexpr Mebibytes operator*(uint64_t factor) const { return {times(count, factor)}; }
};

// Seconds since the epoch.
struct Time {
    int64_t seconds = 0;

    auto operator<=>(const Time&) const = default;
};

constexpr Time kAlways{std::numeric_limits<int64_t>::min()};
constexpr Time kNever{std::numeric_limits<int64_t>::max()};

}  // namespace ledger
