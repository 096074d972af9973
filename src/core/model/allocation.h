// The resources that one job holds, packed so that a node costs a few dozen bytes.
#pragma once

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

    uint64_t total() const { return devices == 0 ? amount : times(amount, count_bits(devices)); }
    bool operator==(const GresHold&) const = default;
};

// A job's part of one node. Its cores and GRES are kept by the Allocation.
struct Holding {
    NodeIndex node = 0;
    uint32_t cpus = 0;
    Mebibytes memory{};
    uint32_t words_end = 0;
    uint32_t gres_end = 0;

    bool operator==(const Holding&) const = default;
};

class Allocation {
public:
    // Nodes are added in ascending order.
    void add(NodeIndex node, uint32_t cpus, Mebibytes memory, const CoreMask& cores,
             std::span<const GresHold> gres);
    void shrink_to_fit();

    size_t size() const { return holdings_.size(); }
    const Holding& operator[](size_t index) const { return holdings_[index]; }
    std::span<const Holding> holdings() const { return holdings_; }

    // Trailing empty words are left out.
    std::span<const uint64_t> core_words(size_t index) const {
        return {words_.data() + (index == 0 ? 0 : holdings_[index - 1].words_end),
                words_.data() + holdings_[index].words_end};
    }
    CoreMask cores(size_t index) const { return CoreMask(core_words(index)); }
    std::span<const GresHold> gres(size_t index) const {
        return {gres_.data() + (index == 0 ? 0 : holdings_[index - 1].gres_end),
                gres_.data() + holdings_[index].gres_end};
    }

    uint64_t total_cpus() const;
    bool operator==(const Allocation&) const = default;

private:
    std::vector<Holding> holdings_;
    std::vector<uint64_t> words_;
    std::vector<GresHold> gres_;
};

}  // namespace ledger
