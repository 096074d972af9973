#include "unit/core/failing_heap.h"

#include <cstdlib>
#include <new>
#include <optional>

namespace {

std::optional<size_t> successes_left;

}  // namespace

void* operator new(size_t size, const std::nothrow_t&) noexcept {
    if (successes_left && (*successes_left)-- == 0) return nullptr;
    return std::malloc(size == 0 ? 1 : size);
}

void* operator new(size_t size) {
    if (void* block = operator new(size, std::nothrow)) return block;
    throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }

namespace ledger::test {

bool runs_out_of_memory(size_t successes, const std::function<void()>& action) {
    struct Disarm {
        ~Disarm() { successes_left.reset(); }
    } disarm;
    successes_left = successes;
    try {
        action();
    } catch (const std::bad_alloc&) {
        return true;
    }
    return false;
}

}  // namespace ledger::test
