// The part of NodeFit that gives each task GPUs beside its own cores. It only chooses among layouts
// that are charged the same, so it never makes a job wait.
#include <tuple>

#include "core/fit/node_fit.h"

namespace ledger {
namespace {

GpuCounts gpus_wanted(const Request& request, std::span<const GresSupply> supplies,
                      const NodeQuota& quota) {
    GpuCounts wanted(supplies.size());
    for (size_t w = 0; w < supplies.size(); ++w) {
        if (supplies[w].gives_whole_gpus()) wanted[w] = units_of(request, w, quota, 1);
    }
    return wanted;
}

// Moves up to `most` GPUs from what is still wanted and free to what a group gives.
void give(uint64_t most, GpuCounts& wanted, GpuCounts& free, GpuCounts& given) {
    for (size_t w = 0; w < wanted.size(); ++w) {
        const uint32_t count = std::min<uint64_t>({most, wanted[w], free[w]});
        most -= count;
        wanted[w] -= count;
        free[w] -= count;
        given[w] += count;
    }
}

}  // namespace

// Four tasks with two GPUs each are four pairs of GPUs, and each pair lies beside its task's cores.
// Where the node does not allow that, each GPU gets an equal part of the cores beside it, or as
// nearly so as there is room.
void NodeFit::match_gpus_to_tasks(const NodeQuota& quota) {
    const auto is_bound_gpu = [](const GresSupply& supply) {
        return supply.gives_whole_gpus() && supply.is_bound();
    };
    if (std::ranges::none_of(supplies_, is_bound_gpu)) return;
    const std::vector<Neighbourhood> places = gpu_neighbourhoods();
    const Load load = load_of(quota, 1);
    if (load.gpus == 0) return;
    const uint64_t together = load.gpus / std::gcd(load.gpus, load.tasks);
    if (divide_gpus_exactly(places, quota, together)) return;
    if (together > 1 && divide_gpus_exactly(places, quota, 1)) return;
    divide_gpus_by_room(places, quota);
}

std::vector<NodeFit::Neighbourhood> NodeFit::gpu_neighbourhoods() const {
    const CoreMask restricted = free_cores() & restricted_;
    const uint32_t size = shape_->cores_per_socket();
    std::vector<Neighbourhood> places;
    for (uint32_t socket = 0; socket < room_.size(); ++socket) {
        uint64_t devices = 0;
        for (const GresSupply& supply : supplies_) {
            if (supply.gives_whole_gpus())
                devices |= supply.units_near(bit(shape_->zone_of(socket)));
        }
        if (devices == 0) continue;
        auto place = std::ranges::find(places, devices, &Neighbourhood::devices);
        if (place == places.end()) place = places.insert(place, {devices});
        place->sockets.push_back(socket);
        place->room += room_[socket];
        place->restricted_room += std::min(room_[socket], restricted.count(socket * size, size));
    }
    for (Neighbourhood& place : places) {
        std::ranges::stable_sort(place.sockets, std::greater(),
                                 [&](uint32_t socket) { return room_[socket]; });
    }
    return places;
}

GpuDivision NodeFit::free_gpus_in(Neighbourhoods places) const {
    GpuDivision free;
    for (const Neighbourhood& place : places) {
        GpuCounts& counts = free.emplace_back();
        for (const GresSupply& supply : supplies_) {
            const uint64_t units = supply.gives_whole_gpus() ? supply.all_units() : 0;
            counts.push_back(supply.available(*avail_, units & place.devices));
        }
    }
    return free;
}

// Sets `taken`, for one neighbourhood's sockets, to the cores that go with this many GPUs.
bool NodeFit::place_beside_gpus(const Neighbourhood& place, const Load& load, uint64_t gpus,
                                std::span<uint32_t> taken) const {
    const auto part_of = [&](uint64_t all) { return divide_up(mul_sat(all, gpus), load.gpus); };
    const uint64_t ceiling = request_.tasks_per_socket == 0
                                 ? kUnlimited
                                 : mul_sat(request_.tasks_per_socket, task_width_);
    uint64_t unplaced = part_of(mul_sat(load.tasks, task_width_));
    uint64_t cores = 0;
    for (const uint32_t socket : place.sockets) {
        const uint64_t placed_cpus =
            std::min({unplaced, ceiling, mul_sat(room_[socket], task_threads_)});
        taken[socket] = divide_up(placed_cpus, task_threads_);
        cores += taken[socket];
        unplaced -= placed_cpus;
    }
    const uint64_t for_gpus = divide_up(part_of(load.gres_cpus), cpu_threads_);
    for (const uint32_t socket : place.sockets) {
        const uint64_t more =
            std::min<uint64_t>(sub_sat(for_gpus, cores), room_[socket] - taken[socket]);
        taken[socket] += more;
        cores += more;
    }
    uint64_t brought = 0;
    for (const GresSupply& supply : supplies_)
        brought = std::max(brought, mul_sat(gpus, supply.restricted_cores().per_unit()));
    return unplaced == 0 && cores >= for_gpus &&
           cores <= place.room - sub_sat(place.restricted_room, brought);
}

bool NodeFit::divide_gpus_exactly(Neighbourhoods places, const NodeQuota& quota,
                                  uint64_t together) {
    const Load load = load_of(quota, 1);
    std::vector<uint32_t> taken(room_.size());
    const auto cores_beside = [&](size_t place, uint32_t gpus) -> std::optional<uint32_t> {
        std::ranges::fill(taken, 0);
        if (gpus % together != 0 || !place_beside_gpus(places[place], load, gpus, taken))
            return std::nullopt;
        return total_of(taken);
    };
    const auto division =
        divide_gpus(gpus_wanted(request_, supplies_, quota), free_gpus_in(places), cores_beside);
    if (!division) return false;
    std::ranges::fill(taken, 0);
    for (size_t place = 0; place < places.size(); ++place)
        place_beside_gpus(places[place], load, total_of((*division)[place]), taken);
    return adopt(places, *division, std::move(taken), quota);
}

void NodeFit::divide_gpus_by_room(Neighbourhoods places, const NodeQuota& quota) {
    GpuCounts wanted = gpus_wanted(request_, supplies_, quota);
    GpuDivision free = free_gpus_in(places);
    const uint64_t gpus = total_of(wanted);
    const uint64_t cores = layout_.footprint.cores;
    const auto served = [&](size_t place) { return places[place].room * gpus / cores; };
    std::vector<size_t> order(places.size());
    std::iota(order.begin(), order.end(), 0);
    // Slurm 24.11 shows an overlapping step all its GPUs only if those beside its cores come last.
    if (cores < gpus) std::ranges::reverse(order);
    std::ranges::stable_sort(order, std::greater(), [&](size_t place) {
        const uint64_t stock = std::min<uint64_t>(total_of(free[place]), gpus);
        return std::min(places[place].room * gpus, stock * cores);
    });
    GpuDivision division(places.size(), GpuCounts(wanted.size()));
    for (const size_t place : order) give(served(place), wanted, free[place], division[place]);
    for (const size_t place : order) give(1, wanted, free[place], division[place]);
    for (const size_t place : order) give(gpus, wanted, free[place], division[place]);
    if (total_of(wanted) != 0) return;

    std::vector<uint32_t> taken(room_.size());
    for (const size_t place : order) {
        const uint32_t roomiest = places[place].sockets.front();
        if (total_of(division[place]) > 0 && room_[roomiest] > 0 && total_of(taken) < cores)
            taken[roomiest] = 1;
    }
    adopt(places, division, std::move(taken), quota);
}

// Replaces the layout, unless the new one violates the request or changes what is charged.
bool NodeFit::adopt(Neighbourhoods places, const GpuDivision& division, std::vector<uint32_t> taken,
                    const NodeQuota& quota) {
    Layout before = layout_;
    layout_.taken = std::move(taken);
    layout_.room = request_.enforce_binding ? std::vector<uint32_t>(room_.size()) : room_;
    for (size_t place = 0; place < places.size(); ++place) {
        if (total_of(division[place]) == 0) continue;
        for (const uint32_t socket : places[place].sockets) layout_.room[socket] = room_[socket];
    }
    const Refusal refusal =
        complete_layout(load_of(quota, 1), [&] { return grant_divided(places, division, quota); });
    const bool adopted = refusal == Refusal::kNone && layout_.footprint == before.footprint;
    if (!adopted) layout_ = std::move(before);
    return adopted;
}

bool NodeFit::grant_divided(Neighbourhoods places, const GpuDivision& division,
                            const NodeQuota& quota) {
    layout_.granted.assign(avail_->units.size(), 0);
    const uint64_t zones = zones_with(layout_.taken);
    for (size_t w = 0; w < supplies_.size(); ++w) {
        const GresSupply& supply = supplies_[w];
        const uint64_t near = supply.units_near(zones);
        const uint64_t allowed = request_.enforce_binding ? near : supply.all_units();
        const auto take = [&](uint64_t amount, uint64_t units) {
            uint64_t none = 0;
            return supply.take(*avail_, amount, units, none, true, layout_.granted);
        };
        if (!supply.gives_whole_gpus()) {
            const uint64_t amount = units_of(request_, w, quota, 1);
            if (!take(amount, supply.available(*avail_, near) >= amount ? near : allowed))
                return false;
            continue;
        }
        for (size_t place = 0; place < places.size(); ++place) {
            if (!take(division[place][w], places[place].devices & allowed)) return false;
        }
    }
    return true;
}

}  // namespace ledger
