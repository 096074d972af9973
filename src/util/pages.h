// Returns large buffers to the kernel. malloc keeps what a thread has freed, so one that is needed
// for a moment would count towards slurmctld's resident memory for ever.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

namespace ledger::util {

// Empties a vector or a string, and hands its whole pages back to the kernel.
template <typename Buffer>
void discard(Buffer& buffer) {
    buffer.clear();
    const size_t page = sysconf(_SC_PAGESIZE);
    void* first = buffer.data();
    size_t bytes = buffer.capacity() * sizeof(typename Buffer::value_type);
    if (std::align(page, page, first, bytes) != nullptr) {
        madvise(first, bytes - bytes % page, MADV_DONTNEED);
    }
}

}  // namespace ledger::util
