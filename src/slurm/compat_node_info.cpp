// The callbacks through which releases up to 24.11 keep and send a node's allocated figures.
#include "slurm/exports.h"
#include "slurm/node_info.h"

using namespace ledger::ctld;

LEDGER_EXPORT NodeInfo* select_p_select_nodeinfo_alloc() {
    adopt_cons_tres_id();
    return allocate<NodeInfo>();
}

LEDGER_EXPORT int select_p_select_nodeinfo_free(NodeInfo* figures) {
    if (figures != nullptr) xfree(figures->tres);
    xfree(figures);
    return SLURM_SUCCESS;
}

LEDGER_EXPORT int select_p_select_nodeinfo_pack(const NodeInfo* figures, buf_t* buffer, uint16_t) {
    const NodeInfo sent = figures != nullptr ? *figures : NodeInfo{};
    pack_cons_tres_id(buffer);
    pack16(sent.cpus, buffer);
    pack64(sent.memory, buffer);
    packmem(sent.tres, sent.tres == nullptr ? 0 : std::strlen(sent.tres) + 1, buffer);
    packdouble(sent.weighted_tres, buffer);
    return SLURM_SUCCESS;
}

LEDGER_EXPORT int select_p_select_nodeinfo_unpack(NodeInfo** result, buf_t* buffer, uint16_t) {
    NodeInfo* figures = select_p_select_nodeinfo_alloc();
    uint32_t length = 0;
    const bool whole = unpack16(&figures->cpus, buffer) == SLURM_SUCCESS &&
                       unpack64(&figures->memory, buffer) == SLURM_SUCCESS &&
                       unpackstr_xmalloc(&figures->tres, &length, buffer) == SLURM_SUCCESS &&
                       unpackdouble(&figures->weighted_tres, buffer) == SLURM_SUCCESS;
    if (!whole) select_p_select_nodeinfo_free(figures);
    *result = whole ? figures : nullptr;
    return whole ? SLURM_SUCCESS : SLURM_ERROR;
}

LEDGER_EXPORT int select_p_select_nodeinfo_get(NodeInfo* figures, enum select_nodedata_type what,
                                               enum node_states state, void* answer) {
    if (figures == nullptr) return SLURM_ERROR;
    switch (what) {
        case SELECT_NODEDATA_SUBCNT:
            *static_cast<uint16_t*>(answer) = state == NODE_STATE_ALLOCATED ? figures->cpus : 0;
            return SLURM_SUCCESS;
        case SELECT_NODEDATA_PTR:
            *static_cast<NodeInfo**>(answer) = figures;
            return SLURM_SUCCESS;
        case SELECT_NODEDATA_MEM_ALLOC:
            *static_cast<uint64_t*>(answer) = figures->memory;
            return SLURM_SUCCESS;
        case SELECT_NODEDATA_TRES_ALLOC_FMT_STR:
            *static_cast<char**>(answer) = xstrdup(figures->tres);
            return SLURM_SUCCESS;
        case SELECT_NODEDATA_TRES_ALLOC_WEIGHTED:
            *static_cast<double*>(answer) = figures->weighted_tres;
            return SLURM_SUCCESS;
        default:
            return SLURM_ERROR;
    }
}
