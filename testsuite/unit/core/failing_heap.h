// Makes operator new fail on demand.
#pragma once

#include <cstddef>
#include <functional>

namespace ledger::test {

// Lets `successes` allocations within `action` succeed and fails the next one. Returns whether
// the action ended with std::bad_alloc.
bool runs_out_of_memory(size_t successes, const std::function<void()>& action);

}  // namespace ledger::test
