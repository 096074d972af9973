// When each block is open to a job, if that job or a running one has --exclusive=topo.
#pragma once

#include "core/select/strategy.h"

namespace ledger {

class ExclusiveBlocks {
public:
    ExclusiveBlocks() = default;
    ExclusiveBlocks(const Scope& scope, const Request& request, const View& view);

    bool any() const { return !free_from_.empty(); }
    Time free_from(NodeIndex node) const {
        const uint32_t block = any() ? topology_->domain_at(0, node) : Topology::kNoDomain;
        return block == Topology::kNoDomain ? kAlways : free_from_[block];
    }

private:
    const Topology* topology_ = nullptr;
    std::vector<Time> free_from_;
};

}  // namespace ledger
