// What each fuzzer has in common. A fuzzer defines fuzz(); any exception that leaves it is a fault.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace ledger::fuzz {

void fuzz(std::string_view input);

inline void expect(bool holds, const char* property) {
    if (holds) return;
    std::fprintf(stderr, "This does not hold: %s\n", property);
    std::abort();
}

}  // namespace ledger::fuzz
