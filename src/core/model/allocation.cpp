#include "core/model/allocation.h"

#include <stdexcept>

namespace ledger {

void Allocation::add(NodeIndex node, uint32_t cpus, Mebibytes memory, const CoreMask& cores,
                     std::span<const GresHold> gres) {
    if (!holdings_.empty() && node <= holdings_.back().node) {
        throw std::invalid_argument("the nodes of an allocation must ascend");
    }
    auto words = cores.words();
    while (!words.empty() && words.back() == 0) words = words.first(words.size() - 1);
    words_.insert(words_.end(), words.begin(), words.end());
    gres_.insert(gres_.end(), gres.begin(), gres.end());
    holdings_.push_back({node, cpus, memory, static_cast<uint32_t>(words_.size()),
                         static_cast<uint32_t>(gres_.size())});
}

void Allocation::shrink_to_fit() {
    holdings_.shrink_to_fit();
    words_.shrink_to_fit();
    gres_.shrink_to_fit();
}

uint64_t Allocation::total_cpus() const {
    uint64_t total = 0;
    for (const Holding& holding : holdings_) total += holding.cpus;
    return total;
}

}  // namespace ledger
