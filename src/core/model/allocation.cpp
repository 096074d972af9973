#include "core/model/allocation.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace ledger {
namespace {

// Such types can be copied and compared as bytes, and stay aligned anywhere in a block.
template <typename T>
constexpr bool kPacks = std::has_unique_object_representations_v<T> &&
                        sizeof(T) % alignof(uint64_t) == 0;
static_assert(kPacks<Holding> && kPacks<GresHold>);

void copy_bytes(std::span<const std::byte> bytes, std::byte* to) {
    if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
}

}  // namespace

Allocation::Allocation(const Allocation& other) : size_(other.size_), own_(other.own_) {
    if (other.heap_) copy_to_block_of(other.used_bytes(), other);
}

void Allocation::swap(Allocation& other) noexcept {
    std::swap(size_, other.size_);
    std::swap(block_bytes_, other.block_bytes_);
    std::swap(heap_, other.heap_);
    std::swap(own_, other.own_);
}

void Allocation::add(NodeIndex node, uint32_t cpus, Mebibytes memory, const CoreMask& cores,
                     std::span<const GresHold> gres) {
    const size_t index = size();
    if (index > 0 && node <= holdings().back().node) {
        throw std::invalid_argument("the nodes of an allocation must ascend");
    }
    auto words = cores.words();
    while (!words.empty() && words.back() == 0) words = words.first(words.size() - 1);
    const size_t needed = used_bytes() + sizeof(Holding) + words.size_bytes() + gres.size_bytes();
    if (needed > UINT32_MAX / 2) throw std::length_error("an allocation is too large");
    const auto words_at = static_cast<uint32_t>(back_bytes(index) + words.size_bytes());
    const auto gres_at = static_cast<uint32_t>(words_at + gres.size_bytes());
    const Holding holding{node, cpus, memory, words_at, gres_at};

    if (needed > block_bytes_) copy_to_block_of(index == 0 ? needed : 2 * needed, *this);
    std::byte* back = block() + block_bytes_;
    copy_bytes(std::as_bytes(words), back - words_at);
    copy_bytes(std::as_bytes(gres), back - gres_at);
    std::memcpy(block() + index * sizeof holding, &holding, sizeof holding);
    size_ = index + 1;
}

void Allocation::shrink_to_fit() {
    if (heap_ && used_bytes() < block_bytes_) copy_to_block_of(used_bytes(), *this);
}

void Allocation::copy_to_block_of(uint32_t bytes, const Allocation& from) {
    decltype(heap_) block(new std::byte[bytes]);
    const auto back = from.from_back<std::byte>(from.back_bytes(from.size()), 0);
    copy_bytes(std::as_bytes(from.holdings()), block.get());
    copy_bytes(back, block.get() + bytes - back.size());
    heap_ = std::move(block);
    block_bytes_ = bytes;
}

uint64_t Allocation::total_cpus() const {
    uint64_t total = 0;
    for (const Holding& holding : holdings()) total += holding.cpus;
    return total;
}

bool Allocation::operator==(const Allocation& other) const {
    const uint32_t back = back_bytes(size());
    return std::ranges::equal(holdings(), other.holdings()) &&
           std::ranges::equal(from_back<std::byte>(back, 0), other.from_back<std::byte>(back, 0));
}

}  // namespace ledger
