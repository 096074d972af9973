#include "unit/scale/room.h"

#include <numeric>

namespace ledger::test {
namespace {

FreeDevices all_devices(const Shape& shape, GresKind kind) {
    FreeDevices all;
    const Pool* pool = shape.find_pool(kind);
    for (uint32_t index = 0; pool != nullptr && index < pool->units.size(); ++index) {
        const Unit& unit = pool->units[index];
        all.free |= bit(index);
        all.type.at(index) = unit.type;
        all.near.at(index) = unit.sockets.empty() ? low_bits(shape.sockets()) : 0;
        for (const uint32_t socket : unit.sockets) all.near[index] |= bit(socket);
    }
    return all;
}

}  // namespace

Room::Room(const Shape& node_shape, const Neighbours& jobs)
    : shape(&node_shape),
      is_idle(jobs.empty()),
      cores(shape->all_cores() - shape->hardware().specialized),
      memory(shape->memory()),
      gpus(all_devices(*shape, kGpu)),
      nics(all_devices(*shape, kNic)) {
    for (const auto& [job, index] : jobs) {
        cores = cores - job->allocation.cores(index);
        memory = memory - job->allocation[index].memory;
        for (const GresHold& hold : job->allocation.gres(index))
            (hold.kind == kGpu ? gpus : nics).free &= ~hold.devices;
    }
    const uint32_t each = shape->cores_per_socket();
    for (uint32_t socket = 0; socket < shape->sockets(); ++socket)
        cores_on.at(socket) = cores.count(socket * each, each);
}

std::vector<Neighbours> jobs_by_node(const World& world) {
    std::vector<NodeIndex> nodes(world.ledger.cluster().node_count());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::vector<Neighbours> by_node(nodes.size());
    for (auto& [node, jobs] : neighbours_on(world, nodes)) {
        // The ledger lists its records in no fixed order, and a seed must always give one case.
        std::ranges::sort(jobs, {}, [](const Neighbour& job) { return job.first->id; });
        by_node[node] = std::move(jobs);
    }
    return by_node;
}

}  // namespace ledger::test
