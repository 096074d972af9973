#include "slurm/node_info.h"

namespace ledger::ctld {
namespace {

void fill(NodeInfo& figures, const Ledger& ledger, const node_record_t& node) {
    const Shape& shape = ledger.cluster().shape(node.index);
    const uint32_t busy = shape.cores() - ledger.counters().idle_cores[node.index];
    // A whole-node job holds the specialized cores too, but they are not among the node's CPUs.
    figures.cpus = std::min<uint32_t>(busy * shape.threads(), node.cpus_efctv);
    figures.memory = 0;
    for (const Tenant& tenant : ledger.tenants(node.index)) figures.memory += tenant.memory().count;

    std::vector<uint64_t> tres(slurmctld_tres_cnt);
    tres[TRES_ARRAY_CPU] = figures.cpus;
    tres[TRES_ARRAY_MEM] = figures.memory;
    compat::count_node_gres(node, tres.data());
    xfree(figures.tres);
    figures.tres = assoc_mgr_make_tres_str_from_array(tres.data(), TRES_STR_CONVERT_UNITS, false);
    figures.weighted_tres = assoc_mgr_tres_weighted(tres.data(), node.config_ptr->tres_weights,
                                                    slurm_conf.priority_flags, false);
}

}  // namespace

bool nodes_are_ready(const job_record_t& job) noexcept {
    bool ready = holds_resources(job);
    for (int first = 0; ready && first < node_record_count; first += kWordBits) {
        for_each_bit(word_at(job.node_bitmap, first), [&](uint32_t index) {
            const node_record_t* node = node_record_table_ptr[first + index];
            if (node != nullptr && (IS_NODE_POWERED_DOWN(node) || IS_NODE_POWERING_UP(node)))
                ready = false;
        });
    }
    return ready;
}

void update_node_info(const Ledger& ledger, uint64_t edition) {
    for_each_node([&](const node_record_t& node) {
        if (node.index >= ledger.cluster().node_count() || node.select_nodeinfo == nullptr) return;
        auto* figures = static_cast<NodeInfo*>(node.select_nodeinfo->data);
        const uint64_t generation = ledger.generation(node.index);
        if (figures == nullptr ||
            (figures->edition == edition && figures->generation == generation))
            return;
        fill(*figures, ledger, node);
        figures->edition = edition;
        figures->generation = generation;
    });
}

}  // namespace ledger::ctld
