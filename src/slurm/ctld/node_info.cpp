#include "slurm/ctld/node_info.h"

namespace ledger::ctld {
namespace {

compat::NodeUse use_of(const Ledger& ledger, const node_record_t& node) {
    compat::NodeUse figures;
    const Shape& shape = ledger.cluster().shape(node.index);
    const uint32_t busy = shape.cores() - ledger.counters().idle_cores(node.index);
    // A whole-node job holds the specialized cores too, but they are not among the node's CPUs.
    figures.cpus = std::min<uint32_t>(busy * shape.threads(), node.cpus_efctv);
    for (const NodeJob& node_job : ledger.node_jobs(node.index))
        figures.memory += node_job.memory().count;

    figures.tres.resize(slurmctld_tres_cnt);
    figures.tres[TRES_ARRAY_CPU] = figures.cpus;
    figures.tres[TRES_ARRAY_MEM] = figures.memory;
    compat::count_node_gres(node, figures.tres.data());
    return figures;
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

void NodeUseReport::update(const Ledger& ledger, uint64_t rebuild_count) {
    if (rebuild_count != rebuild_count_)
        generations_.assign(ledger.cluster().node_count(), std::nullopt);
    rebuild_count_ = rebuild_count;
    for_each_node([&](node_record_t& node) {
        if (node.index >= generations_.size()) return;
        const uint64_t generation = ledger.generation(node.index);
        if (generations_[node.index] == generation) return;
        compat::show_use(node, use_of(ledger, node));
        generations_[node.index] = generation;
    });
}

}  // namespace ledger::ctld
