#include "core/model/allocation.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace ledger {
namespace {

// So they can be copied and compared as bytes, and stay aligned wherever they stand in a block.
template <typename T>
constexpr bool kPacks = std::has_unique_object_representations_v<T> &&
                        sizeof(T) % alignof(uint64_t) == 0;
static_assert(kPacks<Holding> && kPacks<GresHold>);

void copy_bytes(std::span<const std::byte> bytes, std::byte* to) {
    if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
}

}  // namespace

void Allocation::add(NodeIndex node, uint32_t cpus, Mebibytes memory, const CoreMask& cores,
                     std::span<const GresHold> gres) {
    const size_t index = size();
    if (index > 0 && node <= holdings().back().node) {
        throw std::invalid_argument("the nodes of an allocation must ascend");
    }
    auto words = cores.words();
    while (!words.empty() && words.back() == 0) words = words.first(words.size() - 1);
    const size_t needed = used_bytes() + sizeof(Holding) + words.size_bytes() + gres.size_bytes();
    if (needed > UINT32_MAX) throw std::length_error("an allocation is too large");
    const auto words_at = static_cast<uint32_t>(back_bytes(index) + words.size_bytes());
    const auto gres_at = static_cast<uint32_t>(words_at + gres.size_bytes());
    const Holding holding{node, cpus, memory, words_at, gres_at};

    if (needed > block_.size()) move_to_block_of(std::max(needed, 2 * block_.size()));
    std::byte* back = block_.data() + block_.size();
    copy_bytes(std::as_bytes(words), back - words_at);
    copy_bytes(std::as_bytes(gres), back - gres_at);
    std::memcpy(block_.data() + index * sizeof holding, &holding, sizeof holding);
    size_ = index + 1;
}

void Allocation::shrink_to_fit() {
    if (used_bytes() < block_.size()) move_to_block_of(used_bytes());
}

void Allocation::move_to_block_of(size_t bytes) {
    std::vector<std::byte> block(bytes);
    const auto back = from_back<std::byte>(back_bytes(size()), 0);
    copy_bytes(std::as_bytes(holdings()), block.data());
    copy_bytes(back, block.data() + bytes - back.size());
    block_ = std::move(block);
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
