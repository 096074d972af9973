// The hardware of a node. Nodes that are alike share one Shape.
#pragma once

#include <span>
#include <vector>

#include "core/model/bits.h"

namespace ledger {

enum class PoolStyle : uint8_t {
    kCounted,  // a plain count, with one Unit for each type
    kDevices,  // devices that go to one job each, such as GPUs
    kShared,   // devices cut into parts, such as shards and MPS
};

// One device, or for a counted pool all that it has of one type.
struct Unit {
    GresType type = GresType::kAny;
    uint64_t amount = 1;
    std::vector<uint16_t> sockets{};  // the sockets that it is near; none means all
    // A GPU's part of RestrictedCoresPerGPU.
    std::vector<uint16_t> restricted_cores{};

    bool operator==(const Unit&) const = default;
};

// All that a node has of one GRES name. A device's index is its position in `units`.
struct Pool {
    GresKind kind{};
    PoolStyle style = PoolStyle::kCounted;
    std::vector<Unit> units{};
    bool is_gpu = false;
    bool consumable = true;
    bool one_device_at_a_time = false;  // MPS: all jobs on the node must share one device
    GresKind parts_of{};                // shards and MPS: the pool whose devices they cut up
    uint64_t withheld = 0;              // units that are configured but cannot be named now
    std::vector<uint16_t> links{};      // units x units: connections between two devices

    bool operator==(const Pool&) const = default;
};

struct Hardware {
    uint32_t sockets = 1;
    uint32_t cores_per_socket = 1;
    uint32_t threads = 1;  // CPUs that each core counts as
    Mebibytes memory{};    // less what the system keeps
    CoreMask specialized{};
    CoreMask gpu_only{};  // all restricted cores; known before each GPU's own are
    std::vector<Pool> pools{};
    uint32_t boards = 1;  // each has an equal part of the sockets

    bool operator==(const Hardware&) const = default;
};

// The type of the node's first GPU, which is taken as the type of all its GPUs.
GresType gpu_model_of(const Hardware& hardware);

// A node's Hardware, with derived values. A zone is a set of sockets near the same devices.
class Shape {
public:
    explicit Shape(Hardware hardware);

    const Hardware& hardware() const { return hardware_; }
    uint32_t sockets() const { return hardware_.sockets; }
    uint32_t cores_per_socket() const { return hardware_.cores_per_socket; }
    uint32_t threads() const { return hardware_.threads; }
    uint32_t cores() const { return sockets() * cores_per_socket(); }
    uint32_t words() const { return words_for(cores()); }
    const CoreMask& all_cores() const { return all_cores_; }
    Mebibytes memory() const { return hardware_.memory; }
    uint32_t gpus() const { return gpus_; }
    GresType gpu_model() const { return gpu_model_; }

    const std::vector<Pool>& pools() const { return hardware_.pools; }
    const Pool* find_pool(GresKind kind) const;
    // The units of all pools are also numbered in one sequence. This is the pool's first number.
    uint32_t first_unit(const Pool& pool) const { return first_unit_[&pool - pools().data()]; }
    std::span<const uint64_t> unit_amounts() const { return unit_amounts_; }

    uint32_t zone_of(uint32_t socket) const { return zone_of_socket_[socket]; }
    uint64_t all_zones() const { return all_zones_; }
    uint64_t zones_near(uint32_t unit) const { return unit_zones_[unit]; }

private:
    void number_units();
    void find_zones();

    Hardware hardware_;
    CoreMask all_cores_;
    uint32_t gpus_ = 0;
    GresType gpu_model_ = gpu_model_of(hardware_);
    uint64_t all_zones_ = 0;
    std::vector<uint32_t> first_unit_;
    std::vector<uint64_t> unit_amounts_;
    std::vector<uint64_t> unit_zones_;
    std::vector<uint8_t> zone_of_socket_;
};

}  // namespace ledger
