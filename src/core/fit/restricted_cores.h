// Implements RestrictedCoresPerGPU: which of the restricted cores a job gets with its GPUs.
#pragma once

#include "core/fit/available.h"

namespace ledger {

// A GPU brings as many restricted cores as it has itself. They can be those of any GPU that is near
// the same sockets, because a job with shards may hold its own. Each shard brings as many as a GPU,
// from anywhere on the node, as under stock.
class RestrictedCores {
public:
    RestrictedCores() = default;
    // `wanted` are the units of `pool` that the job can be given.
    RestrictedCores(const Shape& shape, const Pool& pool, uint64_t wanted);

    uint32_t per_unit() const { return per_unit_; }
    // The restricted cores of all the wanted units.
    CoreMask all() const;
    // How many more free cores a job gets if it is given `device` beside `chosen`.
    uint32_t gain(const AvailableResources& avail, uint32_t device, uint64_t chosen) const;
    // The free restricted cores that come with `granted`, which covers all the shape's units. Where
    // there is a choice, those in `preferred` come first.
    CoreMask coming_with(const AvailableResources& avail, std::span<const uint64_t> granted,
                         const CoreMask& preferred) const;

private:
    const std::vector<uint16_t>& cores_of(uint32_t device) const {
        return gpus_->units[device].restricted_cores;
    }
    uint64_t neighbours_of(uint32_t device) const;

    const Shape* shape_ = nullptr;
    const Pool* pool_ = nullptr;
    const Pool* gpus_ = nullptr;  // the pool itself, or the one that it cuts into parts
    uint64_t wanted_ = 0;
    uint32_t per_unit_ = 0;
};

}  // namespace ledger
