// The part of NodeFit that chooses sockets: for binding, per-socket counts and whole sockets.
#include <numeric>
#include <tuple>

#include "core/place/node_fit.h"

namespace ledger {
namespace {

// With more zones than this, only the sets that grow from the best-stocked zone are tried.
constexpr uint32_t kZonesTriedInFull = 8;
// With more sockets than this, GRES for each socket is tried only on the roomiest.
constexpr uint32_t kSocketsTriedInFull = 4;

uint64_t sum_of(std::span<const uint32_t> counts) {
    return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

}  // namespace

Refusal NodeFit::fit_anywhere(const Load& load) {
    layout_.room = room_;
    layout_.taken.assign(room_.size(), 0);
    return fill_sockets(load);
}

// Completes a layout whose room, and whose cores that must be taken, are set.
Refusal NodeFit::fill_sockets(const Load& load) {
    if (request_.tasks_per_socket != 0 && !seat_tasks_by_socket(load.tasks)) {
        return Refusal::kSockets;
    }
    uint64_t cores = std::max(load.cores, sum_of(layout_.taken));
    if (cores > sum_of(layout_.room)) {
        return partition_.max_cpus_per_socket != kUnlimited ? Refusal::kPartitionLimit
                                                            : Refusal::kSockets;
    }
    if (request_.grain == Grain::kSocket) cores = take_whole_sockets(cores);
    return charge(load, cores);
}

// Adds cores one at a time, each where it seats the most CPUs that the ceiling still allows.
bool NodeFit::seat_tasks_by_socket(uint64_t tasks) {
    const uint64_t ceiling = times(request_.tasks_per_socket, task_width_);
    const auto seated_by = [&](uint64_t cores) { return std::min(ceiling, cores * task_threads_); };
    uint64_t left = times(tasks, task_width_);
    for (const uint32_t cores : layout_.taken) left = minus(left, seated_by(cores));
    while (left > 0) {
        size_t best = 0;
        std::tuple<uint64_t, bool, uint64_t> best_gain{};
        for (size_t socket = 0; socket < room_.size(); ++socket) {
            const uint32_t cores = layout_.taken[socket];
            if (cores == layout_.room[socket]) continue;
            const std::tuple gain{std::min(left, seated_by(cores + 1) - seated_by(cores)),
                                  cores > 0, seated_by(layout_.room[socket])};
            if (gain > best_gain) std::tie(best, best_gain) = std::pair(socket, gain);
        }
        if (std::get<0>(best_gain) == 0) return false;
        ++layout_.taken[best];
        left -= std::get<0>(best_gain);
    }
    return true;
}

uint64_t NodeFit::take_whole_sockets(uint64_t cores) {
    auto& [footprint, room, taken, granted] = layout_;
    for (size_t socket = 0; socket < room.size(); ++socket) {
        if (taken[socket] > 0) taken[socket] = room[socket];
    }
    uint64_t total = sum_of(taken);
    while (total < cores) {
        // The smallest socket that is enough, or else the largest.
        const auto merit = [&](size_t socket) {
            const uint64_t size = room[socket] - taken[socket];
            return std::pair(std::min(size, cores - total), ~size);
        };
        size_t best = 0;
        for (size_t socket = 1; socket < room.size(); ++socket) {
            if (merit(socket) > merit(best)) best = socket;
        }
        taken[best] = room[best];
        total += room[best];
    }
    return total;
}

// Grants, from near `zones`, all GRES but the devices that were granted socket by socket.
bool NodeFit::grant_rest(uint64_t zones, const Share& share, uint32_t sockets, bool polish) {
    for (size_t w = 0; w < supplies_.size(); ++w) {
        if (request_.gres[w].per_socket != 0 && supplies_[w].names_devices() &&
            !request_.whole_node) {
            continue;
        }
        uint64_t none = 0;
        if (!supplies_[w].take(*vacancy_, units_of(request_, w, share, sockets),
                               supplies_[w].units_near(zones), none, polish, layout_.granted)) {
            return false;
        }
    }
    return true;
}

// Takes as few sockets as hold the share, and of those the ones with the most room.
Refusal NodeFit::fit_per_socket(const Share& share, bool polish) {
    count_room();
    socket_order_.clear();
    for (uint32_t socket = 0; socket < room_.size(); ++socket) {
        layout_.granted.assign(vacancy_->units.size(), 0);
        if (room_[socket] > 0 && grant_by_socket({&socket, 1}, false)) {
            socket_order_.push_back(socket);
        }
    }
    std::sort(socket_order_.begin(), socket_order_.end(), [&](uint32_t a, uint32_t b) {
        return std::pair(room_[b], a) < std::pair(room_[a], b);
    });
    const uint32_t open = socket_order_.size();
    Refusal refusal = Refusal::kBinding;
    for (uint32_t count = std::max(1U, request_.min_sockets); count <= open; ++count) {
        const bool in_full = open <= kSocketsTriedInFull;
        for (uint64_t set = 1; set < (in_full ? bit(open) : 2); ++set) {
            if (in_full && count_bits(set) != count) continue;
            chosen_sockets_.clear();
            for (uint32_t rank = 0; rank < open; ++rank) {
                if (in_full ? (set & bit(rank)) != 0 : rank < count) {
                    chosen_sockets_.push_back(socket_order_[rank]);
                }
            }
            refusal = fit_on_sockets(share, chosen_sockets_, polish);
            if (refusal == Refusal::kNone) return refusal;
        }
    }
    return refusal;
}

bool NodeFit::grant_by_socket(std::span<const uint32_t> sockets, bool polish) {
    for (size_t w = 0; w < supplies_.size(); ++w) {
        const uint64_t each = request_.gres[w].per_socket;
        if (each == 0 || !supplies_[w].names_devices()) continue;
        if (!supplies_[w].take_by_socket(*vacancy_, each, sockets, polish, layout_.granted)) {
            return false;
        }
    }
    return true;
}

Refusal NodeFit::fit_on_sockets(const Share& share, std::span<const uint32_t> sockets,
                                bool polish) {
    for (size_t w = 0; w < supplies_.size(); ++w) {
        const uint64_t units = units_of(request_, w, share, sockets.size());
        const uint64_t by_socket = times(request_.gres[w].per_socket, sockets.size());
        if (by_socket > units) return Refusal::kBinding;
        if (units > supplies_[w].available(*vacancy_, supplies_[w].all_units())) {
            return Refusal::kGresBusy;
        }
    }
    layout_.room.assign(room_.size(), 0);
    layout_.taken.assign(room_.size(), 0);
    uint64_t zones = request_.enforce_binding ? 0 : shape_->all_zones();
    for (const uint32_t socket : sockets) {
        zones |= bit(shape_->zone_of(socket));
        layout_.room[socket] = room_[socket];
        layout_.taken[socket] = 1;
    }
    const Refusal refusal = fill_sockets(load_of(share, sockets.size()));
    if (refusal != Refusal::kNone) return refusal;
    layout_.granted.assign(vacancy_->units.size(), 0);
    const bool granted =
        grant_by_socket(sockets, polish) && grant_rest(zones, share, sockets.size(), polish);
    return granted ? Refusal::kNone : Refusal::kBinding;
}

// Finds zones such that the job has a core and a device in each, and nothing outside them.
Refusal NodeFit::fit_bound(const Share& share, const Share& reach, bool polish) {
    count_room();
    list_zone_sets(load_of(reach, 1).cpus);
    Refusal refusal = Refusal::kBinding;
    uint64_t best_zones = 0;
    std::tuple<uint32_t, uint32_t, uint64_t> best_cost;
    for (const uint64_t zones : zone_sets_) {
        const Refusal outcome = fit_in_zones(zones, share, reach, false);
        if (outcome == Refusal::kMemory || outcome == Refusal::kPartitionLimit) refusal = outcome;
        if (outcome != Refusal::kNone) continue;
        if (!polish) return outcome;
        uint64_t devices = 0;
        for (const GresSupply& supply : supplies_) {
            devices += supply.available(*vacancy_, supply.units_near(zones));
        }
        // Packing keeps whole zones for wider jobs; spreading shared devices is the site's call.
        const std::tuple cost{layout_.footprint.cores, count_bits(zones),
                              policy_.least_loaded_shared_device ? ~devices : devices};
        if (best_zones == 0 || cost < best_cost)
            std::tie(best_zones, best_cost) = std::pair(zones, cost);
    }
    return best_zones == 0 ? refusal : fit_in_zones(best_zones, share, reach, true);
}

void NodeFit::list_zone_sets(uint64_t most_zones) {
    std::array<uint64_t, kWordBits> stock;
    uint64_t with_cores = 0;
    for (uint32_t socket = 0; socket < room_.size(); ++socket) {
        if (room_[socket] > 0) with_cores |= bit(shape_->zone_of(socket));
    }
    uint64_t live = 0;
    for_each_bit(with_cores, [&](uint32_t zone) {
        stock[zone] = 0;
        for (const GresSupply& supply : supplies_) {
            if (supply.is_bound())
                stock[zone] += supply.available(*vacancy_, supply.units_near(bit(zone)));
        }
        if (stock[zone] > 0) live |= bit(zone);
    });
    zone_sets_.clear();
    if (count_bits(live) <= kZonesTriedInFull) {
        for (uint64_t set = live; set != 0; set = (set - 1) & live) zone_sets_.push_back(set);
    } else {
        for_each_bit(live, [&](uint32_t zone) { zone_sets_.push_back(bit(zone)); });
        std::stable_sort(zone_sets_.begin(), zone_sets_.end(), [&](uint64_t a, uint64_t b) {
            return stock[std::countr_zero(a)] > stock[std::countr_zero(b)];
        });
        uint64_t grown = zone_sets_[0];
        for (uint32_t next = 1; next < count_bits(live); ++next) {
            grown |= zone_sets_[next];
            zone_sets_.push_back(grown);
        }
    }
    std::erase_if(zone_sets_, [&](uint64_t set) { return count_bits(set) > most_zones; });
    std::sort(zone_sets_.begin(), zone_sets_.end(), [](uint64_t a, uint64_t b) {
        return std::pair(count_bits(a), a) < std::pair(count_bits(b), b);
    });
}

Refusal NodeFit::fit_in_zones(uint64_t zones, const Share& share, const Share& reach, bool polish) {
    layout_.room.assign(room_.size(), 0);
    layout_.taken.assign(room_.size(), 0);
    for_each_bit(zones, [&](uint32_t zone) {
        size_t roomiest = room_.size();
        for (size_t socket = 0; socket < room_.size(); ++socket) {
            if (shape_->zone_of(socket) != zone) continue;
            layout_.room[socket] = room_[socket];
            if (roomiest == room_.size() || room_[socket] > room_[roomiest]) roomiest = socket;
        }
        layout_.taken[roomiest] = 1;
    });
    const Refusal refusal = fill_sockets(load_of(share, 1));
    if (refusal != Refusal::kNone) return refusal;
    return grant_near(zones, share, reach, polish) ? Refusal::kNone : Refusal::kBinding;
}

// Which want goes first decides which zones the others must serve, so each gets a turn.
bool NodeFit::grant_near(uint64_t zones, const Share& share, const Share& reach, bool polish) {
    for (size_t first = 0; first < supplies_.size(); ++first) {
        layout_.granted.assign(vacancy_->units.size(), 0);
        uint64_t unserved = zones;
        for (size_t step = 0; step < supplies_.size(); ++step) {
            const size_t w = (first + step) % supplies_.size();
            const GresSupply& supply = supplies_[w];
            const uint64_t near = supply.units_near(zones);
            const uint64_t within_reach =
                std::min(units_of(request_, w, reach, 1), supply.available(*vacancy_, near));
            const uint64_t amount = std::max(units_of(request_, w, share, 1), within_reach);
            if (!supply.take(*vacancy_, amount, near, unserved, polish, layout_.granted)) {
                return false;
            }
        }
        if (unserved == 0) return true;
    }
    return false;
}

}  // namespace ledger
