#include "slurm/ctld/reserve.h"

namespace ledger::ctld {

Bitmap place_reservation(LedgerSync& ledger_sync, const ReservationRequest& request,
                         bitstr_t* nodes, bitstr_t** cores) {
    const Cluster& cluster = ledger_sync.ledger().cluster();
    if (cluster.node_count() != static_cast<size_t>(node_record_count)) return nullptr;
    const auto taken = [&](NodeIndex node) {
        return cores_in(cores != nullptr ? *cores : nullptr, cr_get_coremap_offset(node),
                        cluster.shape(node).cores());
    };
    const auto allocation =
        reserve(cluster, ledger_sync.topology(), request, nodes_in(nodes), taken);
    if (!allocation) return nullptr;

    Bitmap chosen_nodes(bit_alloc(node_record_count));
    Bitmap chosen_cores(bit_alloc(cr_get_coremap_offset(node_record_count)));
    for (size_t i = 0; i < allocation->size(); ++i) {
        const NodeIndex node = (*allocation)[i].node;
        bit_set(chosen_nodes.get(), node);
        for_each_bit(allocation->core_words(i), [&](uint32_t core) {
            bit_set(chosen_cores.get(), cr_get_coremap_offset(node) + core);
        });
    }
    if (cores != nullptr && !request.cores.empty()) {
        FREE_NULL_BITMAP(*cores);
        *cores = chosen_cores.release();
    }
    return chosen_nodes;
}

}  // namespace ledger::ctld
