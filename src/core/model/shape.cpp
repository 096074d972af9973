#include "core/model/shape.h"

#include <stdexcept>

namespace ledger {

GresType gpu_model_of(const Hardware& hardware) {
    for (const Pool& pool : hardware.pools) {
        if (pool.is_gpu && !pool.units.empty()) return pool.units.front().type;
    }
    return GresType::kAny;
}

Shape::Shape(Hardware hardware) : hardware_(std::move(hardware)) {
    if (mul_sat(sockets(), cores_per_socket()) > kMaxCoresPerNode) {
        throw std::length_error("a node has more than 1024 cores");
    }
    if (threads() == 0) throw std::invalid_argument("a core has no threads");
    all_cores_ = CoreMask::range(0, cores());
    number_units();
    find_zones();
}

const Pool* Shape::find_pool(GresKind kind) const {
    for (const Pool& pool : pools()) {
        if (pool.kind == kind) return &pool;
    }
    return nullptr;
}

void Shape::number_units() {
    for (const Pool& pool : pools()) {
        if (pool.units.size() > kMaxDevicesPerKind) {
            throw std::length_error("a node has more than 64 devices of one kind");
        }
        first_unit_.push_back(unit_amounts_.size());
        for (const Unit& unit : pool.units) {
            if (std::ranges::any_of(unit.restricted_cores,
                                    [&](uint32_t core) { return core >= cores(); })) {
                throw std::invalid_argument("a GPU has a restricted core that its node lacks");
            }
            unit_amounts_.push_back(unit.amount);
            if (pool.is_gpu) gpus_ = std::min<uint64_t>(add_sat(gpus_, unit.amount), kUnlimited);
        }
    }
}

void Shape::find_zones() {
    std::vector<std::vector<uint32_t>> units_near(sockets());
    uint32_t index = 0;
    for (const Pool& pool : pools()) {
        for (const Unit& unit : pool.units) {
            for (const uint16_t socket : unit.sockets) {
                if (socket < sockets()) units_near[socket].push_back(index);
            }
            ++index;
        }
    }
    unit_zones_.assign(index, 0);
    std::vector<std::vector<uint32_t>> zones;
    for (const auto& units : units_near) {
        const size_t found = std::find(zones.begin(), zones.end(), units) - zones.begin();
        if (found == zones.size()) zones.push_back(units);
        const uint32_t zone = std::min<size_t>(found, kWordBits - 1);
        zone_of_socket_.push_back(zone);
        all_zones_ |= bit(zone);
        for (const uint32_t unit : units) unit_zones_[unit] |= bit(zone);
    }
    std::replace(unit_zones_.begin(), unit_zones_.end(), uint64_t{0}, all_zones_);
}

}  // namespace ledger
