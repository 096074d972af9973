// What one node can give of one wanted GRES, and which of its units to take.
#pragma once

#include "core/fit/restricted_cores.h"

namespace ledger {

class GresSupply {
public:
    // Matches a requested GRES to a shape. The result serves every node of that shape.
    GresSupply(const GresWant& want, const Shape& shape, const Request& request,
               const Policy& policy);

    bool exists() const { return matching_ != 0; }
    bool is_withheld() const { return exists() && (pool_->withheld & matching_) != 0; }
    // Whether its devices are nearer to some sockets than to others.
    bool is_bound() const { return bound_; }
    bool names_devices() const { return exists() && pool_->style != PoolStyle::kCounted; }
    bool uses_gpus() const { return exists() && (pool_->is_gpu || pool_->parts_of != GresKind{}); }
    bool gives_whole_gpus() const {
        return exists() && pool_->is_gpu && pool_->style == PoolStyle::kDevices;
    }
    uint64_t pool_total() const;
    const RestrictedCores& restricted_cores() const { return restricted_cores_; }

    // Sets of units are masks of positions in the pool.
    uint64_t all_units() const { return matching_; }
    uint64_t units_near(uint64_t zones) const;
    // The most zones that this amount of the GRES can be near.
    uint64_t most_zones_served(uint64_t amount) const {
        return bound_ ? mul_sat(single_device_ ? 1 : amount, most_zones_of_unit_) : 0;
    }
    uint64_t available(const AvailableResources& avail, uint64_t units) const;

    // Adds `amount` from `units` to `granted`, which runs over all the shape's units. Devices near
    // the zones in `unserved` come first, and those zones are removed from it.
    bool take(const AvailableResources& avail, uint64_t amount, uint64_t units, uint64_t& unserved,
              bool follow_links, std::span<uint64_t> granted) const;
    // Adds `each` for every one of `sockets`, from the units near it.
    bool take_by_socket(const AvailableResources& avail, uint64_t each,
                        std::span<const uint32_t> sockets, bool follow_links,
                        std::span<uint64_t> granted) const;

private:
    // What a choice of whole devices starts from.
    struct Choosing {
        const AvailableResources& avail;
        uint64_t free;
        uint64_t unserved;
        uint64_t held;  // granted to the job already
        bool follow_links;
    };

    uint64_t free_devices(const AvailableResources& avail, uint64_t units,
                          std::span<const uint64_t> granted) const;
    uint64_t granted_devices(std::span<const uint64_t> granted) const;
    uint64_t usable(uint64_t left) const;
    uint64_t choose_whole(const Choosing& from, uint64_t count, uint64_t chosen) const;
    uint64_t choose_best_linked(const Choosing& from, uint64_t count) const;
    uint64_t links_between(uint32_t unit, uint64_t others) const;
    uint64_t zones_of(uint64_t units) const;
    bool take_parts(const AvailableResources& avail, uint64_t amount, uint64_t units,
                    uint64_t& unserved, std::span<uint64_t> granted) const;

    const Shape* shape_;
    const Pool* pool_;
    uint32_t first_ = 0;
    uint64_t matching_ = 0;
    uint64_t parts_per_task_ = 1;  // parts of a shared device are taken in multiples of this
    std::array<uint64_t, kWordBits> units_by_zone_{};
    uint32_t most_zones_of_unit_ = 0;
    bool bound_ = false;
    bool single_device_ = false;
    bool one_task_per_device_ = false;
    bool least_loaded_ = false;
    RestrictedCores restricted_cores_;
};

// Turns the amounts granted of each of a shape's units into holds.
std::vector<GresHold> holds_of(const Shape& shape, std::span<const uint64_t> granted);

}  // namespace ledger
