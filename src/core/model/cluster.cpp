#include "core/model/cluster.h"

namespace ledger {
namespace {

uint64_t hash_of(const Hardware& hardware) {
    uint64_t hash = hardware.memory.count;
    const auto mix = [&](uint64_t value) { hash = hash * 0x100000001b3 + value; };
    mix(hardware.sockets);
    mix(hardware.cores_per_socket);
    mix(hardware.threads);
    for (const Pool& pool : hardware.pools) mix(pool.units.size());
    return hash;
}

template <typename Item>
void make_room_for_one(std::vector<Item>& items) {
    if (items.size() == items.capacity()) items.reserve(2 * items.size() + 1);
}

}  // namespace

Cluster::Cluster(size_t node_count, Policy policy) : policy_(policy), shape_of_node_(node_count) {
    intern(Hardware{.sockets = 0});
}

void Cluster::set_hardware(NodeIndex node, const Hardware& hardware) {
    shape_of_node_[node] = intern(hardware);
}

uint32_t Cluster::intern(const Hardware& hardware) {
    const uint64_t hash = hash_of(hardware);
    for (auto [known, end] = shapes_by_hash_.equal_range(hash); known != end; ++known) {
        if (shapes_[known->second]->hardware() == hardware) return known->second;
    }
    auto made = std::make_shared<const Shape>(hardware);
    for (const Pool& pool : hardware.pools) most_of_kind_.try_emplace(pool.kind);
    make_room_for_one(shapes_);
    shapes_by_hash_.emplace(hash, shapes_.size());
    // Nothing below can throw.
    const Shape& shape = *shapes_.emplace_back(std::move(made));
    largest_.cpus = std::max(largest_.cpus, shape.cores() * shape.threads());
    largest_.threads = std::max(largest_.threads, shape.threads());
    largest_.restricted_cores = std::max(largest_.restricted_cores, hardware.gpu_only.count());
    for (const Pool& pool : shape.pools()) {
        uint64_t amount = 0;
        for (const Unit& unit : pool.units) amount = add_sat(amount, unit.amount);
        uint64_t& most = most_of_kind_[pool.kind];
        most = std::max(most, amount);
    }
    return shapes_.size() - 1;
}

uint64_t Cluster::most_of(GresKind kind) const {
    const auto found = most_of_kind_.find(kind);
    return found == most_of_kind_.end() ? 0 : found->second;
}

void Cluster::set_partition(const Partition& partition) {
    partitions_[static_cast<size_t>(partition_id(partition.name))] = partition;
}

PartitionId Cluster::partition_id(const std::string& name) {
    if (const auto found = partition_ids_.find(name); found != partition_ids_.end()) {
        return found->second;
    }
    const auto id = static_cast<PartitionId>(partitions_.size());
    Partition partition{.name = name};
    make_room_for_one(partitions_);
    partition_ids_.emplace(name, id);
    partitions_.push_back(std::move(partition));
    return id;
}

std::optional<PartitionId> Cluster::find_partition_id(const std::string& name) const {
    const auto found = partition_ids_.find(name);
    return found == partition_ids_.end() ? std::nullopt : std::optional(found->second);
}

const Partition* Cluster::find_partition(const std::string& name) const {
    const auto id = find_partition_id(name);
    return id ? &partition(*id) : nullptr;
}

}  // namespace ledger
