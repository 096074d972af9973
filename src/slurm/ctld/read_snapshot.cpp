#include "slurm/ctld/read_snapshot.h"

#include "slurm/ctld/read_request.h"

#pragma weak avail_node_bitmap
#pragma weak default_part_loc

namespace ledger::ctld {
namespace {

using snapshot::Snapshot;

const char* state_of(const node_record_t* node) {
    if (IS_NODE_DOWN(node)) return "down";
    if (IS_NODE_DRAIN(node) || IS_NODE_FAIL(node)) return "drain";
    if (IS_NODE_FUTURE(node)) return "future";
    if (IS_NODE_POWERING_UP(node)) return "booting";
    if (IS_NODE_POWERED_DOWN(node) || IS_NODE_POWERING_DOWN(node)) return "asleep";
    return IS_NODE_NO_RESPOND(node) ? "not responding" : "up";
}

void read_gres_names(const node_record_t& node, Snapshot& snapshot) {
    for_each_in<gres_state_t>(node.gres_list, [&](const gres_state_t& gres) {
        const gres_node_state_t& state = node_state_of(gres);
        snapshot.gres_names[GresKind{gres.plugin_id}] = text_of(gres.gres_name);
        for (uint32_t i = 0; i < state.type_cnt; ++i) {
            if (state.type_name[i] == nullptr) continue;
            snapshot.type_names[GresType{state.type_id[i]}] = state.type_name[i];
        }
    });
}

void read_nodes(const Cluster& cluster, Snapshot& snapshot) {
    std::vector<uint32_t> place_of_shape(cluster.shape_count(), kUnlimited);
    snapshot.nodes.resize(cluster.node_count());
    for (NodeIndex index = 0; index < cluster.node_count(); ++index) {
        const node_record_t* node = node_record_table_ptr[index];
        uint32_t& place = place_of_shape[cluster.shape_index(index)];
        if (place == kUnlimited) {
            place = snapshot.hardware.size();
            snapshot.hardware.push_back(cluster.shape(index).hardware());
            if (node != nullptr) read_gres_names(*node, snapshot);
        }
        snapshot.nodes[index].hardware = place;
        if (node == nullptr) continue;
        const bool available = (word_at(avail_node_bitmap, index) & 1) != 0;
        snapshot.nodes[index] = {text_of(node->name), state_of(node), text_of(node->features),
                                 available,           place,          node->weight};
    }
}

void read_queues(const Cluster& cluster, Snapshot& snapshot) {
    for_each_in<part_record_t>(part_list, [&](const part_record_t& partition) {
        const Partition* known = cluster.find_partition(partition.name);
        snapshot.partitions.push_back(
            {known != nullptr ? *known : Partition{.name = partition.name},
             nodes_in(partition.node_bitmap), &partition == default_part_loc,
             defaults_of(partition), settings_of(&partition)});
    });
}

}  // namespace

Snapshot read_snapshot(LedgerSync& ledger_sync, time_t now) {
    const Ledger& ledger = ledger_sync.ledger();
    Snapshot snapshot{.taken = {now},
                      .policy = ledger.cluster().policy(),
                      .network = ledger_sync.topology().kind(),
                      .domains = ledger_sync.topology().domains(),
                      .waiting = ledger_sync.decision_log().waiting(),
                      .statistics = ledger_sync.decision_log().statistics()};
    snapshot.statistics.guard_hits = ledger_sync.guard().hits();
    snapshot.statistics.failed_audits = ledger_sync.audit_failures();
    read_nodes(ledger.cluster(), snapshot);
    read_queues(ledger.cluster(), snapshot);
    snapshot.running.reserve(ledger.job_count());
    ledger.for_each_record([&](const Record& record) {
        const job_record_t* job = find_job_record(static_cast<uint32_t>(record.id));
        snapshot.running.push_back({snapshot::UserId{job != nullptr ? job->user_id : 0}, record});
    });
    return snapshot;
}

}  // namespace ledger::ctld
