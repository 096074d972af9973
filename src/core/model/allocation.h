// The resources that one job holds, packed so that a node costs a few dozen bytes.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/model/bits.h"

namespace ledger {

// `amount` of each device in `devices`; with no devices, a plain count.
struct GresHold {
    GresKind kind{};
    GresType type = GresType::kAny;
    uint64_t devices = 0;
    uint64_t amount = 1;

    uint64_t total() const { return devices == 0 ? amount : mul_sat(amount, count_bits(devices)); }
    bool operator==(const GresHold&) const = default;
};

// A job's part of one node. Its cores and GRES are kept by the Allocation.
struct Holding {
    NodeIndex node = 0;
    uint32_t cpus = 0;
    Mebibytes memory{};
    // Where the cores and GRES begin, in bytes before the end of the Allocation's block.
    uint32_t words_at = 0;
    uint32_t gres_at = 0;

    bool operator==(const Holding&) const = default;
};

// One block of memory holds it all, because a decision reads thousands of jobs and each block
// misses the cache. Holdings fill it from the front, and their cores and GRES from the back.
class Allocation {
public:
    Allocation() = default;
    Allocation(const Allocation& other);
    Allocation(Allocation&& other) noexcept { swap(other); }
    Allocation& operator=(Allocation other) noexcept {
        swap(other);
        return *this;
    }

    // Nodes are added in ascending order.
    void add(NodeIndex node, uint32_t cpus, Mebibytes memory, const CoreMask& cores,
             std::span<const GresHold> gres);
    void shrink_to_fit();

    size_t size() const { return size_; }
    const Holding& operator[](size_t index) const { return holdings()[index]; }
    std::span<const Holding> holdings() const {
        return {reinterpret_cast<const Holding*>(block()), size_};
    }

    // Trailing empty words are left out.
    std::span<const uint64_t> core_words(size_t index) const {
        return from_back<uint64_t>((*this)[index].words_at, back_bytes(index));
    }
    CoreMask cores(size_t index) const { return CoreMask(core_words(index)); }
    std::span<const GresHold> gres(size_t index) const {
        return from_back<GresHold>((*this)[index].gres_at, (*this)[index].words_at);
    }

    uint64_t total_cpus() const;
    bool operator==(const Allocation& other) const;

private:
    // Most jobs have one node, with at most 128 cores. Theirs needs no block on the heap.
    static constexpr uint32_t kOwnBytes = sizeof(Holding) + 2 * sizeof(uint64_t);

    const std::byte* block() const { return heap_ ? heap_.get() : own_.data(); }
    std::byte* block() { return heap_ ? heap_.get() : own_.data(); }
    // The bytes that the first `count` holdings use at the back of the block.
    uint32_t back_bytes(size_t count) const { return count == 0 ? 0 : (*this)[count - 1].gres_at; }
    size_t used_bytes() const { return holdings().size_bytes() + back_bytes(size()); }
    template <typename T>
    std::span<const T> from_back(uint32_t begin, uint32_t end) const {
        const std::byte* back = block() + block_bytes_;
        return {reinterpret_cast<const T*>(back - begin), reinterpret_cast<const T*>(back - end)};
    }
    void copy_to_block_of(uint32_t bytes, const Allocation& from);
    void swap(Allocation& other) noexcept;

    uint32_t size_ = 0;
    uint32_t block_bytes_ = kOwnBytes;
    std::unique_ptr<std::byte[]> heap_;
    alignas(uint64_t) std::array<std::byte, kOwnBytes> own_{};
};

}  // namespace ledger
