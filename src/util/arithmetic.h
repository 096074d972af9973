// Arithmetic that saturates rather than wraps, since the numbers of a request come from users.
#pragma once

#include <cstdint>
#include <limits>

namespace ledger {

constexpr uint64_t mul_sat(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<uint64_t>::max() : product;
}
constexpr uint64_t add_sat(uint64_t a, uint64_t b) {
    return a + b < a ? std::numeric_limits<uint64_t>::max() : a + b;
}
constexpr uint64_t sub_sat(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }
constexpr uint64_t divide_up(uint64_t a, uint64_t b) {
    return b == 1 ? a : a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace ledger
