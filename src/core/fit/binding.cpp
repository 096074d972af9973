// The part of NodeFit that puts a job's cores on the sockets that its devices are bound to.
#include <numeric>
#include <tuple>

#include "core/fit/node_fit.h"

namespace ledger {
namespace {

// With more zones than this, the sets that grow from the best are tried before the others.
constexpr uint32_t kFewZones = 8;

// Turns amounts into the most that the best one, two, three... of them add up to.
void accumulate_best(std::span<uint64_t> amounts) {
    std::sort(amounts.begin(), amounts.end(), std::greater());
    std::partial_sum(amounts.begin(), amounts.end(), amounts.begin(), add_sat);
}

}  // namespace

// Lists the live zones, which have both free cores and free devices, and what each has.
void NodeFit::count_zones() {
    if (zones_counted_) return;
    zones_counted_ = true;
    count_room();
    std::array<uint64_t, kWordBits> room;
    std::fill_n(room.begin(), std::bit_width(shape_->all_zones()), 0);
    for (uint32_t socket = 0; socket < room_.size(); ++socket) {
        room[shape_->zone_of(socket)] += room_[socket];
    }
    const size_t columns = supplies_.size() + 1;
    live_zones_.clear();
    zone_free_.clear();
    for_each_bit(shape_->all_zones(), [&](uint32_t zone) {
        if (room[zone] == 0) return;
        bool stocked = false;
        for (const GresSupply& supply : supplies_) {
            zone_free_.push_back(supply.available(*avail_, supply.units_near(bit(zone))));
            stocked |= supply.is_bound() && zone_free_.back() > 0;
        }
        zone_free_.push_back(room[zone]);
        if (stocked) live_zones_.push_back(zone);
        zone_free_.resize(live_zones_.size() * columns);
    });
    const size_t live = live_zones_.size();
    best_free_.resize(zone_free_.size());
    for (size_t column = 0; column < columns; ++column) {
        const auto best = std::span(best_free_).subspan(column * live, live);
        for (size_t row = 0; row < live; ++row) best[row] = zone_free_[row * columns + column];
        accumulate_best(best);
    }
    budget_.spend(live * work::kCheckCounts);
}

// Bounds the number of zones by counts alone; the range is empty if no number will do.
std::pair<uint32_t, uint32_t> NodeFit::zone_counts(const NodeQuota& quota, const NodeQuota& reach) {
    count_zones();
    const uint32_t live = live_zones_.size();
    zone_needs_.clear();
    uint64_t served = 0;
    for (size_t w = 0; w < supplies_.size(); ++w) {
        zone_needs_.push_back(units_of(request_, w, quota, 1));
        served = add_sat(served, supplies_[w].most_zones_served(units_of(request_, w, reach, 1)));
    }
    zone_needs_.push_back(load_of(quota, 1).cores);
    uint32_t fewest = 1;
    for (size_t column = 0; column < zone_needs_.size(); ++column) {
        while (fewest <= live && best_free_[column * live + fewest - 1] < zone_needs_[column]) {
            ++fewest;
        }
    }
    return {fewest, std::min<uint64_t>(live, served)};
}

Nearness NodeFit::nearness_for(const NodeQuota& quota) {
    if (!has_bound_gres_ || request_.whole_node || per_socket_gres_) return Nearness::kEachTask;
    const auto [fewest, most] = zone_counts(quota, quota);
    if (fewest > most || fewest > zone_needs_.back()) return Nearness::kApart;
    if (fewest == 1) return Nearness::kEachTask;
    const Load load = load_of(quota, 1);
    const uint64_t together = std::max<uint64_t>(1, load.gpus / std::gcd(load.gpus, load.tasks));
    if (gpus_with_their_cores(load, together) >= load.gpus) return Nearness::kEachTask;
    return gpus_with_their_cores(load, 1) >= load.gpus ? Nearness::kEachGpu : Nearness::kEachDevice;
}

// Counts the free GPUs whose own zone also has their part of the job's cores, when the GPUs are
// taken in sets of `together`.
uint64_t NodeFit::gpus_with_their_cores(const Load& load, uint64_t together) const {
    const size_t columns = supplies_.size() + 1;
    uint64_t served = 0;
    for (size_t row = 0; row < live_zones_.size(); ++row) {
        const auto stock = std::span(zone_free_).subspan(row * columns, columns);
        uint64_t gpus = 0;
        for (size_t w = 0; w < supplies_.size(); ++w)
            gpus += request_.gres[w].is_gpu ? stock[w] : 0;
        served +=
            std::min(gpus, mul_sat(stock.back(), load.gpus) / load.cores) / together * together;
    }
    return served;
}

// Where a job ties its CPUs or tasks to its GPUs, enforce-binding waits as it does under stock:
// until each task, or else each GPU, can have a CPU of its own beside it.
bool NodeFit::has_a_cpu_beside_each_task(const NodeQuota& quota) const {
    const uint32_t size = shape_->cores_per_socket();
    for (size_t w = 0; w < supplies_.size() && !request_.overcommit; ++w) {
        const GresWant& want = request_.gres[w];
        const bool is_tied =
            want.per_task != 0 || want.cpus_per_unit != 0 || request_.tasks_per_gpu != 0;
        if (!want.is_gpu || !is_tied || !supplies_[w].is_bound()) continue;
        const CoreMask free = free_cores();
        uint64_t served = 0;
        for (uint32_t socket = 0; socket < shape_->sockets(); ++socket) {
            const uint64_t near = supplies_[w].units_near(bit(shape_->zone_of(socket)));
            const uint64_t cpus = mul_sat(free.count(socket * size, size), threads_);
            served += std::min(supplies_[w].available(*avail_, near),
                               mul_sat(cpus, std::max<uint64_t>(1, want.per_task)));
        }
        if (served < units_of(request_, w, quota, 1)) return false;
    }
    return true;
}

// `rows` are positions in live_zones_. Returns those zones, or 0 if they have too little.
uint64_t NodeFit::zones_if_sufficient(uint64_t rows) const {
    const size_t columns = zone_needs_.size();
    for (size_t column = 0; column < columns; ++column) {
        uint64_t stock = 0;
        for_each_bit(rows, [&](uint32_t row) {
            stock = add_sat(stock, zone_free_[row * columns + column]);
        });
        if (stock < zone_needs_[column]) return 0;
    }
    uint64_t zones = 0;
    for_each_bit(rows, [&](uint32_t row) { zones |= bit(live_zones_[row]); });
    return zones;
}

// Visits the `count` live zones that are the best for each resource in turn, as positions among
// them, until `visit` returns true.
template <typename Visit>
bool NodeFit::any_likely_zone_set(uint32_t count, Visit visit) const {
    const uint32_t live = live_zones_.size();
    const size_t columns = zone_needs_.size();
    std::array<uint8_t, kWordBits> order{};
    std::iota(order.begin(), order.end(), 0);
    for (size_t column = columns; column-- > 0;) {
        std::stable_sort(order.begin(), order.begin() + live, [&](size_t a, size_t b) {
            return zone_free_[a * columns + column] > zone_free_[b * columns + column];
        });
        uint64_t rows = 0;
        for (uint32_t rank = 0; rank < count; ++rank) rows |= bit(order[rank]);
        if (visit(rows)) return true;
    }
    return false;
}

// A quick test that passes every quota that fits, and may pass some that do not.
Refusal NodeFit::bound_by_counts(const NodeQuota& quota, const NodeQuota& reach, const Load& load) {
    const auto [fewest, most] = zone_counts(quota, reach);
    if (fewest > most) return Refusal::kBinding;
    return sockets_matter_ && request_.cr_type != ConsumableResource::kSocket
               ? fit_anywhere(load)
               : charge(load, load.cores);
}

// Finds zones such that the job has a core and a device in each, and nothing outside them. A job
// with fewer cores than zones is given more.
Refusal NodeFit::fit_bound(const NodeQuota& quota, bool optimize) {
    const auto [fewest, most] = zone_counts(quota, quota);
    Refusal refusal = Refusal::kBinding;
    bool is_found = false;
    uint64_t best_zones = 0;
    std::tuple<uint32_t, uint32_t, uint64_t> best_cost;
    const auto ends_search = [&](uint64_t rows) {
        const uint64_t zones = zones_if_sufficient(rows);
        if (zones == 0) return false;
        const Refusal outcome = fit_in_zones(zones, quota, false);
        if (outcome == Refusal::kMemory || outcome == Refusal::kPartitionLimit) refusal = outcome;
        if (outcome != Refusal::kNone) return false;
        if (!optimize) return true;
        uint64_t devices = 0;
        for (const GresSupply& supply : supplies_) {
            devices += supply.available(*avail_, supply.units_near(zones));
        }
        // Packing keeps whole zones free for wider jobs, unless the site set LL_SHARED_GRES.
        const std::tuple cost{layout_.footprint.cores, count_bits(zones),
                              policy_.least_loaded_shared_device ? ~devices : devices};
        if (best_zones == 0 || cost < best_cost) {
            std::tie(best_zones, best_cost) = std::pair(zones, cost);
        }
        return false;
    };
    for (uint32_t count = fewest; count <= most; ++count) {
        const bool has_many = live_zones_.size() > kFewZones && count > 1;
        if (has_many && any_likely_zone_set(count, ends_search)) return Refusal::kNone;
        uint32_t tries = 0;
        any_combination(live_zones_.size(), count, [&](uint64_t rows) {
            if (has_many && best_zones != 0) return true;
            if (++tries > kMostSocketSets) return budget_.cut_short();
            return is_found = ends_search(rows);
        });
        budget_.spend(tries * work::kScanEntry);
        if (is_found) return Refusal::kNone;
        // More zones are worth trying only if they might do with fewer cores.
        if (best_zones != 0 && std::get<0>(best_cost) <= zone_needs_.back()) break;
    }
    if (best_zones == 0) return refusal;
    refusal = fit_in_zones(best_zones, quota, true);
    return refusal == Refusal::kNone ? refusal : fit_in_zones(best_zones, quota, false);
}

Refusal NodeFit::fit_in_zones(uint64_t zones, const NodeQuota& quota, bool optimize) {
    budget_.spend(work::kTryLayout);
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
    return complete_layout(load_of(quota, 1), [&] { return grant_near(zones, quota, optimize); });
}

uint64_t NodeFit::zones_with(std::span<const uint32_t> cores_by_socket) const {
    uint64_t zones = 0;
    for (uint32_t socket = 0; socket < cores_by_socket.size(); ++socket) {
        if (cores_by_socket[socket] > 0) zones |= bit(shape_->zone_of(socket));
    }
    return zones;
}

// The GRES that is granted first decides which zones the others must cover, so each order is tried.
bool NodeFit::grant_near(uint64_t zones, const NodeQuota& quota, bool optimize) {
    grant_order_.resize(supplies_.size());
    std::iota(grant_order_.begin(), grant_order_.end(), 0);
    for (uint32_t tries = 0; tries < kMostSocketSets; ++tries) {
        layout_.granted.assign(avail_->units.size(), 0);
        uint64_t unserved = zones;
        for (const size_t w : grant_order_) {
            const GresSupply& supply = supplies_[w];
            if (!supply.take(*avail_, units_of(request_, w, quota, 1), supply.units_near(zones),
                             unserved, optimize, layout_.granted))
                return false;
        }
        if (unserved == 0) return true;
        if (!std::next_permutation(grant_order_.begin(), grant_order_.end())) return false;
        budget_.spend(work::kTryLayout);
    }
    return !budget_.cut_short();
}

}  // namespace ledger
