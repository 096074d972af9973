#include "core/fit/restricted_cores.h"

namespace ledger {

RestrictedCores::RestrictedCores(const Shape& shape, const Pool& pool, uint64_t wanted)
    : shape_(&shape), pool_(&pool), gpus_(pool.is_gpu ? &pool : shape.find_pool(pool.parts_of)) {
    if (gpus_ == nullptr || pool.style == PoolStyle::kCounted) return;
    wanted_ = wanted & low_bits(gpus_->units.size());
    for_each_bit(wanted_, [&](uint32_t device) {
        per_unit_ = std::max<uint32_t>(per_unit_, cores_of(device).size());
    });
}

CoreMask RestrictedCores::all() const {
    CoreMask cores;
    for_each_bit(wanted_, [&](uint32_t device) {
        for (const uint32_t core : cores_of(device)) cores.set(core);
    });
    return cores;
}

uint64_t RestrictedCores::neighbours_of(uint32_t device) const {
    const uint32_t first = shape_->first_unit(*gpus_);
    uint64_t neighbours = 0;
    for_each_bit(wanted_, [&](uint32_t other) {
        if (shape_->zones_near(first + other) == shape_->zones_near(first + device))
            neighbours |= bit(other);
    });
    return neighbours;
}

uint32_t RestrictedCores::gain(const AvailableResources& avail, uint32_t device,
                               uint64_t chosen) const {
    if (per_unit_ == 0) return 0;
    const uint64_t neighbours = neighbours_of(device);
    uint64_t free = 0;
    for_each_bit(neighbours, [&](uint32_t other) {
        for (const uint32_t core : cores_of(other)) free += avail.cores.test(core) ? 1 : 0;
    });
    const uint64_t spoken_for = mul_sat(per_unit_, count_bits(chosen & neighbours));
    return std::min<uint64_t>(per_unit_, sub_sat(free, spoken_for));
}

CoreMask RestrictedCores::coming_with(const AvailableResources& avail,
                                      std::span<const uint64_t> granted,
                                      const CoreMask& preferred) const {
    CoreMask cores;
    if (per_unit_ == 0) return cores;
    const uint32_t first = shape_->first_unit(*pool_);
    const CoreMask free_and_preferred = avail.cores & preferred;
    uint64_t left_for_others = 0;
    for_each_bit(wanted_, [&](uint32_t device) {
        if (granted[first + device] == 0 && avail.units[first + device] > 0)
            left_for_others |= bit(device);
    });
    for_each_bit(wanted_, [&](uint32_t device) {
        uint64_t due = mul_sat(per_unit_, granted[first + device]);
        if (due == 0) return;
        const uint64_t near = neighbours_of(device);
        const uint64_t anywhere = pool_ == gpus_ ? 0 : wanted_;
        const auto bring = [&](uint64_t donors, const CoreMask& among) {
            for_each_bit(donors, [&](uint32_t donor) {
                for (const uint32_t core : cores_of(donor)) {
                    if (due == 0 || cores.test(core) || !among.test(core)) continue;
                    cores.set(core);
                    --due;
                }
            });
        };
        bring(near | anywhere, free_and_preferred);
        for (const uint64_t donors : {bit(device), near & ~left_for_others, near, anywhere})
            bring(donors, avail.cores);
    });
    return cores;
}

}  // namespace ledger
