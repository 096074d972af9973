#include "core/fit/gres_supply.h"

#include <tuple>

namespace ledger {
namespace {

// The member of a non-empty mask with the least key; the first of equals.
template <typename Key>
uint32_t best_of(uint64_t units, Key key) {
    uint32_t best = std::countr_zero(units);
    auto best_key = key(best);
    for_each_bit(units & (units - 1), [&](uint32_t unit) {
        if (const auto unit_key = key(unit); unit_key < best_key) {
            best = unit;
            best_key = unit_key;
        }
    });
    return best;
}

// Gives each request a device of its own, and moves earlier ones to other devices where it must.
class Matching {
public:
    bool add(uint64_t choices) {
        uint64_t tried = 0;
        return augment(choices, tried);
    }
    uint64_t taken() const { return taken_; }

private:
    bool augment(uint64_t choices, uint64_t& tried) {
        while ((choices & ~tried) != 0) {
            const uint64_t open = choices & ~taken_;
            const uint32_t unit = std::countr_zero(open != 0 ? open : choices & ~tried);
            tried |= bit(unit);
            if (open == 0 && !augment(choices_of_holder_[unit], tried)) continue;
            taken_ |= bit(unit);
            choices_of_holder_[unit] = choices;
            return true;
        }
        return false;
    }

    uint64_t taken_ = 0;
    std::array<uint64_t, kMaxDevicesPerKind> choices_of_holder_{};
};

}  // namespace

GresSupply::GresSupply(const GresWant& want, const Shape& shape, const Request& request,
                       const Policy& policy)
    : shape_(&shape), pool_(shape.find_pool(want.kind)) {
    if (pool_ == nullptr) return;
    first_ = shape.first_unit(*pool_);
    for (uint32_t unit = 0; unit < pool_->units.size(); ++unit) {
        if (want.type != GresType::kAny && want.type != pool_->units[unit].type) continue;
        matching_ |= bit(unit);
        bound_ |= shape.zones_near(first_ + unit) != shape.all_zones();
        const uint64_t zones = shape.zones_near(first_ + unit);
        most_zones_of_unit_ = std::max(most_zones_of_unit_, count_bits(zones));
        for_each_bit(zones, [&](uint32_t zone) { units_by_zone_[zone] |= bit(unit); });
    }
    // Whole nodes and whole sockets come with all their cores.
    if (uses_gpus() && !request.whole_node && request.cr_type != ConsumableResource::kSocket)
        restricted_cores_ = RestrictedCores(shape, *pool_, matching_);
    if (pool_->style != PoolStyle::kShared) return;
    // MPS keeps to one device, unless it asks for more than a device has.
    const bool exceeds_device = std::ranges::all_of(
        pool_->units, [&](const Unit& unit) { return unit.amount < want.per_node; });
    single_device_ =
        !policy.several_shared_devices || (pool_->one_device_at_a_time && !exceeds_device);
    parts_per_task_ = std::max<uint64_t>(1, want.per_task);
    one_task_per_device_ = request.one_task_per_device && want.per_task != 0;
    least_loaded_ = policy.least_loaded_shared_device;
}

uint64_t GresSupply::pool_total() const {
    uint64_t total = 0;
    for (const Unit& unit : pool_->units) total = add_sat(total, unit.amount);
    return total;
}

uint64_t GresSupply::units_near(uint64_t zones) const {
    uint64_t near = 0;
    for_each_bit(zones, [&](uint32_t zone) { near |= units_by_zone_[zone]; });
    return near;
}

uint64_t GresSupply::zones_of(uint64_t units) const {
    uint64_t zones = 0;
    for_each_bit(units, [&](uint32_t unit) { zones |= shape_->zones_near(first_ + unit); });
    return zones;
}

uint64_t GresSupply::usable(uint64_t left) const {
    if (one_task_per_device_) return left >= parts_per_task_ ? parts_per_task_ : 0;
    return parts_per_task_ == 1 ? left : left - left % parts_per_task_;
}

uint64_t GresSupply::available(const AvailableResources& avail, uint64_t units) const {
    uint64_t total = 0;
    for_each_bit(units, [&](uint32_t unit) {
        const uint64_t amount = usable(avail.units[first_ + unit]);
        total = single_device_ ? std::max(total, amount) : add_sat(total, amount);
    });
    return total;
}

bool GresSupply::take(const AvailableResources& avail, uint64_t amount, uint64_t units,
                      uint64_t& unserved, bool follow_links, std::span<uint64_t> granted) const {
    if (!exists()) return false;
    if (pool_->style != PoolStyle::kDevices) {
        return take_parts(avail, amount, units, unserved, granted);
    }
    const uint64_t free = free_devices(avail, units, granted);
    if (count_bits(free) < amount) return false;
    const bool by_links = follow_links && !pool_->links.empty();
    const Choosing from{avail, free, unserved, granted_devices(granted), by_links};
    const uint64_t chosen =
        by_links && amount > 1 ? choose_best_linked(from, amount) : choose_whole(from, amount, 0);
    for_each_bit(chosen, [&](uint32_t unit) { granted[first_ + unit] = 1; });
    if (bound_) unserved &= ~zones_of(chosen);
    return true;
}

uint64_t GresSupply::free_devices(const AvailableResources& avail, uint64_t units,
                                  std::span<const uint64_t> granted) const {
    uint64_t free = 0;
    for_each_bit(units, [&](uint32_t unit) {
        if (avail.units[first_ + unit] > granted[first_ + unit]) free |= bit(unit);
    });
    return free;
}

uint64_t GresSupply::granted_devices(std::span<const uint64_t> granted) const {
    uint64_t devices = 0;
    for_each_bit(matching_, [&](uint32_t unit) {
        if (granted[first_ + unit] != 0) devices |= bit(unit);
    });
    return devices;
}

bool GresSupply::take_by_socket(const AvailableResources& avail, uint64_t each,
                                std::span<const uint32_t> sockets, bool follow_links,
                                std::span<uint64_t> granted) const {
    const auto near = [&](uint32_t socket) { return units_near(bit(shape_->zone_of(socket))); };
    uint64_t seen = 0;
    bool contested = false;
    for (const uint32_t socket : sockets) {
        contested |= bound_ && (near(socket) & seen) != 0;
        seen |= near(socket);
    }
    if (!contested || pool_->style != PoolStyle::kDevices) {
        return std::all_of(sockets.begin(), sockets.end(), [&](uint32_t socket) {
            uint64_t none = 0;
            return take(avail, each, near(socket), none, follow_links, granted);
        });
    }
    Matching matching;
    for (const uint32_t socket : sockets) {
        const uint64_t choices = free_devices(avail, near(socket), granted);
        for (uint64_t taken = 0; taken < each; ++taken) {
            if (!matching.add(choices)) return false;
        }
    }
    for_each_bit(matching.taken(), [&](uint32_t unit) { granted[first_ + unit] = 1; });
    return true;
}

uint64_t GresSupply::choose_whole(const Choosing& from, uint64_t count, uint64_t chosen) const {
    while (count_bits(chosen) < count) {
        const uint64_t used_zones = zones_of(chosen);
        const uint64_t waiting = bound_ ? from.unserved & ~used_zones : 0;
        const uint64_t job_devices = chosen | from.held;
        chosen |= bit(best_of(from.free & ~chosen, [&](uint32_t unit) {
            const uint64_t zones = shape_->zones_near(first_ + unit);
            const uint32_t cores = restricted_cores_.gain(from.avail, unit, job_devices);
            const uint64_t links = from.follow_links ? links_between(unit, job_devices) : 0;
            return std::tuple(~count_bits(zones & waiting), ~cores, ~links,
                              (zones & used_zones) == 0);
        }));
    }
    return chosen;
}

uint64_t GresSupply::choose_best_linked(const Choosing& from, uint64_t count) const {
    const auto grown_from = [&](uint32_t seed) { return choose_whole(from, count, bit(seed)); };
    return grown_from(best_of(from.free, [&](uint32_t seed) {
        const uint64_t chosen = grown_from(seed);
        uint64_t job_devices = from.held;
        uint64_t cores = 0;
        uint64_t links = 0;
        for_each_bit(chosen, [&](uint32_t unit) {
            cores += restricted_cores_.gain(from.avail, unit, job_devices);
            links += links_between(unit, chosen | from.held);
            job_devices |= bit(unit);
        });
        return std::tuple(count_bits(from.unserved & ~zones_of(chosen)), ~cores, ~links);
    }));
}

uint64_t GresSupply::links_between(uint32_t unit, uint64_t others) const {
    uint64_t links = 0;
    for_each_bit(others & ~bit(unit), [&](uint32_t other) {
        links += pool_->links[unit * pool_->units.size() + other];
    });
    return links;
}

bool GresSupply::take_parts(const AvailableResources& avail, uint64_t amount, uint64_t units,
                            uint64_t& unserved, std::span<uint64_t> granted) const {
    const auto left = [&](uint32_t unit) {
        return sub_sat(usable(avail.units[first_ + unit]), granted[first_ + unit]);
    };
    while (amount > 0) {
        uint64_t open = 0;
        for_each_bit(units, [&](uint32_t unit) {
            if (left(unit) >= (single_device_ ? amount : 1)) open |= bit(unit);
        });
        if (open == 0) return false;
        const uint32_t unit = best_of(open, [&](uint32_t candidate) {
            if (pool_->style == PoolStyle::kCounted) return std::tuple(0U, false, 0.0);
            const uint64_t zones = bound_ ? shape_->zones_near(first_ + candidate) : 0;
            const double idle = static_cast<double>(left(candidate)) /
                                static_cast<double>(pool_->units[candidate].amount);
            return std::tuple(~count_bits(zones & unserved), left(candidate) < amount,
                              least_loaded_ ? -idle : idle);
        });
        if (bound_) unserved &= ~zones_of(bit(unit));
        // While other zones still need a device, take the minimum here and leave the rest for them.
        const bool others_wait = bound_ && !single_device_ && (unserved & zones_of(open)) != 0;
        const uint64_t taken =
            std::min({amount, left(unit), others_wait ? parts_per_task_ : amount});
        granted[first_ + unit] += taken;
        amount -= taken;
    }
    return true;
}

std::vector<GresHold> holds_of(const Shape& shape, std::span<const uint64_t> granted) {
    std::vector<GresHold> holds;
    for (const Pool& pool : shape.pools()) {
        for (uint32_t unit = 0; unit < pool.units.size(); ++unit) {
            const uint64_t amount = granted[shape.first_unit(pool) + unit];
            if (amount == 0) continue;
            const GresHold hold{pool.kind, pool.units[unit].type,
                                pool.style == PoolStyle::kCounted ? 0 : bit(unit), amount};
            const auto like = std::find_if(holds.begin(), holds.end(), [&](const GresHold& other) {
                return hold.devices != 0 && other.kind == hold.kind && other.type == hold.type &&
                       other.amount == amount;
            });
            if (like == holds.end()) {
                holds.push_back(hold);
            } else {
                like->devices |= hold.devices;
            }
        }
    }
    return holds;
}

}  // namespace ledger
