// The callbacks for what is allocated on a node. Up to 24.11 the plugin keeps and sends that, in
// exactly cons_tres's bytes, so that a command without this plugin can read it.
#include "plugins/select/cons_tres_ledger/exports.h"

using namespace ledger;
using namespace ledger::ctld;

namespace {

void show_tres(char*& text, compat::NodeUse& use) {
    xfree(text);
    text = assoc_mgr_make_tres_str_from_array(use.tres.data(), TRES_STR_CONVERT_UNITS, false);
}

}  // namespace

#if !SLURM_HAS_PLUGIN_DATA
void compat::show_use(node_record_t& node, NodeUse use) {
#if SLURM_HAS_NODE_SELECT_STATS
    node_select_stats_t& figures = *node_select_stats_array[node.index];
#else
    node_record_t& figures = node;
#endif
    figures.alloc_cpus = use.cpus;
    figures.alloc_memory = use.memory;
    show_tres(figures.alloc_tres_fmt_str, use);
}
#else
struct NodeInfo {
    uint16_t cpus;
    uint64_t memory;
    char* tres;
    double weighted_tres;
};

void compat::show_use(node_record_t& node, NodeUse use) {
    if (node.select_nodeinfo == nullptr || node.select_nodeinfo->data == nullptr) return;
    NodeInfo& figures = *static_cast<NodeInfo*>(node.select_nodeinfo->data);
    figures.cpus = use.cpus;
    figures.memory = use.memory;
    show_tres(figures.tres, use);
    figures.weighted_tres = assoc_mgr_tres_weighted(use.tres.data(), node.config_ptr->tres_weights,
                                                    slurm_conf.priority_flags, false);
}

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
#endif
