// The callbacks whose signature, or whose very existence, differs between releases.
#include "plugins/select/cons_tres_ledger/exports.h"
#include "slurm/ctld/node_info.h"
#include "slurm/ctld/reserve.h"

using namespace ledger;
using namespace ledger::ctld;

LEDGER_EXPORT int select_p_job_test(job_record_t* job, bitstr_t* nodes, uint32_t min_nodes,
                                    uint32_t max_nodes, uint32_t wanted_nodes, uint16_t mode,
                                    compat::SlurmList* candidates, compat::SlurmList** victims,
#if SLURM_HAS_RESERVATION_EXCLUSIONS
                                    resv_exc_t* excluded
#else
                                    bitstr_t* excluded_cores
#endif
#if SLURM_HAS_WILL_RUN_DATA
                                    ,
                                    will_run_data_t* window
#endif
) {
    if (job == nullptr || nodes == nullptr) return EINVAL;
    compat::JobTest test{job, nodes, min_nodes, max_nodes, wanted_nodes, mode, candidates, victims};
#if SLURM_HAS_RESERVATION_EXCLUSIONS
    if (excluded != nullptr) {
        test.exclusions = {.cores_by_node = excluded->exc_cores,
                           .gres_excluded = excluded->gres_list_exc,
                           .gres_included = excluded->gres_list_inc};
    }
#else
    test.exclusions.cores_of_cluster = excluded_cores;
#endif
#if SLURM_HAS_WILL_RUN_DATA
    if (window != nullptr) {
        test.not_before = window->start;
        test.not_after = window->end;
    }
#endif
    // No job is ended while slurmctld has another of the job's alternative features to try.
    if (mode == SELECT_MODE_RUN_NOW && (job->bit_flags & NEED_MORE_FEATURES) != 0)
        test.victims = nullptr;
    return with_controller([&](Controller& controller) { return controller.test(test); });
}

#if SLURM_HAS_MEMORY_REDUCTION
LEDGER_EXPORT void select_p_job_mem_reduce(job_record_t* job) {
    if (job == nullptr || job->details == nullptr) return;
    with_controller([&](Controller& controller) { return controller.reduce_memory(*job); });
}
#endif

#if SLURM_HAS_PLUGIN_DATA
LEDGER_EXPORT int select_p_get_info_from_plugin(enum select_plugindata_info what, job_record_t*,
                                                void* answer) {
    switch (what) {
        case SELECT_CR_PLUGIN:
            *static_cast<uint32_t*>(answer) = SELECT_TYPE_CONS_TRES;
            return SLURM_SUCCESS;
        case SELECT_CONFIG_INFO:
            *static_cast<compat::SlurmList**>(answer) = nullptr;
            return SLURM_SUCCESS;
#if SLURM_HAS_SINGLE_JOB_TEST
        case SELECT_SINGLE_JOB_TEST:  // One call gets all the nodes, whatever their weights.
            *static_cast<uint32_t*>(answer) = 1;
            return SLURM_SUCCESS;
#endif
        default:
            return SLURM_ERROR;
    }
}
#endif

#if SLURM_HAS_RESV_TEST
LEDGER_EXPORT bitstr_t* select_p_resv_test(resv_desc_msg_t* reservation, uint32_t node_count,
                                           bitstr_t* nodes, bitstr_t** cores) {
    bitstr_t* chosen = nullptr;
    with_controller([&](Controller& controller) {
        return controller.guarded("place a reservation", [&](LedgerSync& ledger_sync) {
            ReservationRequest request{.nodes = node_count};
            for (const uint32_t* count = reservation->core_cnt; count != nullptr && *count != 0;
                 ++count) {
                request.cores.push_back(*count);
            }
            request.first_cores =
                !request.cores.empty() && (reservation->flags & RESERVE_FLAG_FIRST_CORES) != 0;
            chosen = place_reservation(ledger_sync, request, nodes, cores).release();
            return SLURM_SUCCESS;
        });
    });
    return chosen;
}
#endif

#if SLURM_HAS_UPDATE_NODE_CONFIG
LEDGER_EXPORT int select_p_update_node_config(int node) {
    if (node < 0 || node >= node_record_count) return SLURM_ERROR;
    return with_controller([&](Controller& controller) {
        return controller.register_node(static_cast<NodeIndex>(node));
    });
}
#endif

// The callbacks that tell this plugin nothing new, and the per-job data that it has none of.
#if SLURM_HAS_JOB_SIGNAL
LEDGER_EXPORT int select_p_job_signal(job_record_t*, int) { return SLURM_SUCCESS; }
#endif
#if SLURM_HAS_JOBINFO_SPRINT
LEDGER_EXPORT char* select_p_select_jobinfo_sprint(void*, char* text, size_t size, int) {
    if (text == nullptr || size == 0) return nullptr;
    text[0] = '\0';
    return text;
}
LEDGER_EXPORT char* select_p_select_jobinfo_xstrdup(void*, int) { return nullptr; }
#endif

#if SLURM_HAS_PLUGIN_DATA
LEDGER_EXPORT int select_p_state_save(char*) { return SLURM_SUCCESS; }
LEDGER_EXPORT int select_p_state_restore(char*) { return SLURM_SUCCESS; }
LEDGER_EXPORT int select_p_job_init(compat::SlurmList*) { return SLURM_SUCCESS; }
LEDGER_EXPORT bitstr_t* select_p_step_pick_nodes(job_record_t*, void*, uint32_t, bitstr_t**) {
    return nullptr;
}
LEDGER_EXPORT int select_p_step_start(step_record_t*) { return SLURM_SUCCESS; }
LEDGER_EXPORT int select_p_step_finish(step_record_t*, bool) { return SLURM_SUCCESS; }

LEDGER_EXPORT void* select_p_select_jobinfo_alloc() {
    adopt_cons_tres_id();
    return nullptr;
}
LEDGER_EXPORT int select_p_select_jobinfo_free(void*) { return SLURM_SUCCESS; }
LEDGER_EXPORT int select_p_select_jobinfo_set(void*, int, void*) { return SLURM_SUCCESS; }
LEDGER_EXPORT int select_p_select_jobinfo_get(void*, int, void*) { return SLURM_ERROR; }
LEDGER_EXPORT void* select_p_select_jobinfo_copy(void*) { return nullptr; }
LEDGER_EXPORT int select_p_select_jobinfo_unpack(void**, buf_t*, uint16_t) { return SLURM_SUCCESS; }
LEDGER_EXPORT int select_p_select_jobinfo_pack(void*, buf_t* buffer, uint16_t) {
    pack_cons_tres_id(buffer);
    return SLURM_SUCCESS;
}
#endif
