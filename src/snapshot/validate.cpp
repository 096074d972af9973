#include "snapshot/validate.h"

#include <stdexcept>

namespace ledger::snapshot {
namespace {

// Slurm keeps these counts in 16 bits.
constexpr uint32_t kMostOfShort = UINT16_MAX;

void refuse_unless(bool condition, const char* cause) {
    if (!condition) throw std::runtime_error(cause);
}

bool is_a_date(Time time) {
    constexpr int64_t kYear9999 = 253'370'764'800;
    return time.seconds >= 0 && time.seconds < kYear9999;
}

void validate_pool(const Pool& pool) {
    const size_t units = pool.units.size();
    refuse_unless(pool.style <= PoolStyle::kShared, "a GRES is of an unknown sort");
    refuse_unless(units <= kMaxDevicesPerKind, "a node has too many devices");
    refuse_unless(pool.links.empty() || pool.links.size() == units * units,
                  "a node's links do not match its devices");
    for (const Unit& unit : pool.units) {
        refuse_unless(pool.style != PoolStyle::kDevices || unit.amount <= 1,
                      "a device counts as several");
    }
}

void validate_hardware(const Hardware& hardware) {
    refuse_unless(hardware.sockets <= kMaxCoresPerNode &&
                      hardware.cores_per_socket <= kMaxCoresPerNode &&
                      mul_sat(hardware.sockets, hardware.cores_per_socket) <= kMaxCoresPerNode,
                  "a node has an impossible number of cores");
    refuse_unless(hardware.threads != 0 && hardware.threads <= kMostOfShort,
                  "a core has an impossible number of threads");
    std::for_each(hardware.pools.begin(), hardware.pools.end(), validate_pool);
}

void validate_request(const Request& request) {
    refuse_unless(request.oversubscribe <= OverSubscribe::kExclusive &&
                      request.cr_type <= ConsumableResource::kSocket &&
                      request.order <= NodeOrder::kFromEnd &&
                      request.node_spread <= NodeSpread::kArbitrary &&
                      request.socket_spread <= SocketSpread::kFullCyclic &&
                      request.memory_basis <= MemoryBasis::kWholeNode,
                  "a job has an unknown option");
    refuse_unless(std::is_sorted(request.tasks_by_node.begin(), request.tasks_by_node.end()),
                  "a job's layout is out of order");
}

void validate_record(const Record& record, size_t node_count) {
    refuse_unless(record.oversubscribe <= OverSubscribe::kExclusive, "a job has an unknown option");
    refuse_unless(record.end == kNever || is_a_date(record.end), "a job ends at no real time");
    for (const Holding& holding : record.allocation.holdings()) {
        refuse_unless(holding.node < node_count, "a job holds an unknown node");
    }
}

}  // namespace

void validate(const Snapshot& snapshot) {
    refuse_unless(is_a_date(snapshot.taken), "it was taken at no real time");
    refuse_unless(snapshot.network <= Topology::Kind::kBlock, "its topology is unknown");
    std::for_each(snapshot.hardware.begin(), snapshot.hardware.end(), validate_hardware);
    for (const Node& node : snapshot.nodes) {
        refuse_unless(node.hardware < snapshot.hardware.size(), "a node has unknown hardware");
    }
    for (const PartitionInfo& part : snapshot.partitions) {
        refuse_unless(part.partition.preempt_mode <= PreemptMode::kCancel,
                      "a partition has an unknown mode");
        refuse_unless(part.settings.cr_type <= ConsumableResource::kSocket &&
                          part.settings.oversubscribe <= OverSubscribe::kExclusive,
                      "a partition has an unknown setting");
        validate_request(part.defaults);
    }
    for (const Running& job : snapshot.running) validate_record(job.record, snapshot.nodes.size());
    for (const PendingJob& job : snapshot.waiting) validate_request(job.request);
}

bool names_only_known_nodes(const Request& request, size_t node_count) {
    bool known = request.tasks_by_node.empty() || request.tasks_by_node.back().first < node_count;
    request.required.for_each([&](NodeIndex node) { known &= node < node_count; });
    return known;
}

}  // namespace ledger::snapshot
