// Preloaded into slurmctld by tests, to record what a select plugin leaves in a job's record.
// It appends one line of JSON to RECORDER_FILE after each select_p_job_test, and one before each
// select_p_job_fini. Slurm finds the callbacks with dlsym(), and this hands it wrapped ones.
//
// With RECORDER_WITHHOLDS set, a selection that would preempt a job or power a node up is recorded
// and then reported to slurmctld as a failure. The next request thus meets the same cluster.
// Backfill is then also kept to heterogeneous jobs, so that it cannot race the main scheduler for
// another.
#include "slurm_prelude.h"

// The prelude must stay first.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "src/common/job_resources.h"
#include "src/common/read_config.h"
#include "src/common/xmalloc.h"
#include "src/slurmctld/slurmctld.h"
#if SLURM_HAS_INTERFACES_DIR
#include "src/interfaces/gres.h"
#include "src/interfaces/select.h"
#else
#include "src/common/gres.h"
#include "src/common/select.h"
#endif

// The last two arguments differ by release. A plugin that has only one ignores the other.
typedef int job_test_t(job_record_t*, bitstr_t*, uint32_t, uint32_t, uint32_t, uint16_t, void*,
                       void**, void*, void*);
typedef int job_fini_t(job_record_t*);

static job_test_t* plugin_job_test;
static job_fini_t* plugin_job_fini;

// Each thread builds a line of its own.
static __thread FILE* out;
static __thread bool needs_comma;

static void key(const char* name) {
    fprintf(out, "%s\"%s\":", needs_comma ? "," : "", name);
    needs_comma = true;
}

static void begin_object(const char* name) {
    if (name) key(name);
    fputc('{', out);
    needs_comma = false;
}

static void end_object(void) {
    fputc('}', out);
    needs_comma = true;
}

// Writes null for a null pointer, and says whether a value must follow.
static bool key_of_pointer(const char* name, const void* pointer) {
    key(name);
    if (!pointer) fputs("null", out);
    return pointer != NULL;
}

static void number(const char* name, int64_t value) {
    key(name);
    fprintf(out, "%" PRId64, value);
}

static void text(const char* name, const char* value) {
    if (!key_of_pointer(name, value)) return;
    fputc('"', out);
    for (const unsigned char* c = (const unsigned char*)value; *c; c++) {
        fprintf(out, *c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    }
    fputc('"', out);
}

static void presence(const char* name, const void* pointer) {
    if (key_of_pointer(name, pointer)) fputs("true", out);
}

static void numbers(const char* name, const void* array, size_t width, size_t count) {
    if (!key_of_pointer(name, array)) return;
    fputc('[', out);
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = width == 2   ? ((const uint16_t*)array)[i]
                               : width == 4 ? ((const uint32_t*)array)[i]
                                            : ((const uint64_t*)array)[i];
        fprintf(out, "%s%" PRIu64, i ? "," : "", value);
    }
    fputc(']', out);
}

static void members(const char* name, bitstr_t* bitmap, bool as_nodes) {
    if (!key_of_pointer(name, bitmap)) return;
    const char* comma = "";
    fputc('[', out);
    for (int i = 0; i < bit_size(bitmap); i++) {
        if (!bit_test(bitmap, i) || (as_nodes && !node_record_table_ptr[i])) continue;
        if (as_nodes) {
            fprintf(out, "%s\"%s\"", comma, node_record_table_ptr[i]->name);
        } else {
            fprintf(out, "%s%d", comma, i);
        }
        comma = ",";
    }
    fputc(']', out);
}

#define NUMBER(record, field) number(#field, (int64_t)(record)->field)
#define NUMBERS(record, field, count) \
    numbers(#field, (record)->field, sizeof(*(record)->field), count)
#define PRESENCE(record, field) presence(#field, (record)->field)
#define BITS(record, field) members(#field, (record)->field, false)
#define NODES(record, field) members(#field, (record)->field, true)

static void write_job(job_record_t* job) {
    begin_object("job");
    NUMBER(job, total_cpus);
    NUMBER(job, bit_flags);
    NUMBER(job, best_switch);
    NUMBER(job, req_switch);
    NUMBER(job, wait4switch_start);
    NUMBER(job, start_protocol_ver);
    NUMBER(job, state_reason);
    number("priority", job->priority != 0);
    number("start_time", job->start_time ? job->start_time - time(NULL) : 0);
    PRESENCE(job, job_resrcs);
    PRESENCE(job, gres_list_req_accum);
#if SLURM_HAS_PREEMPTOR_NODES
    NODES(job, node_bitmap_preempt);
#endif
#if SLURM_HAS_SEGMENT_LISTS
    PRESENCE(job, topo_jobinfo);
#endif
    end_object();
}

static void write_details(job_record_t* job) {
    begin_object("details");
    NUMBER(job->details, core_spec);
    NUMBER(job->details, cpus_per_task);
    NUMBER(job->details, max_cpus);
    NUMBER(job->details, min_cpus);
    NUMBER(job->details, min_gres_cpu);
    NUMBER(job->details, min_job_gres_cpu);
    NUMBER(job->details, min_nodes);
    NUMBER(job->details, num_tasks);
    NUMBER(job->details, overcommit);
    NUMBER(job->details, pn_min_cpus);
    NUMBER(job->details, pn_min_memory);
    NUMBER(job->details, share_res);
    NUMBER(job->details, whole_node);
    PRESENCE(job->details, mc_ptr);
    NODES(job->details, req_node_bitmap);
    end_object();
}

static void write_resources(job_resources_t* resources) {
    if (!resources) return;
    begin_object("job_resrcs");
    NUMBER(resources, nhosts);
    NUMBER(resources, ncpus);
    NUMBER(resources, node_req);
    NUMBER(resources, whole_node);
    NUMBER(resources, cr_type);
    NUMBER(resources, threads_per_core);
    text("nodes", resources->nodes);
    NODES(resources, node_bitmap);
    BITS(resources, core_bitmap);
    BITS(resources, core_bitmap_used);
    NUMBERS(resources, cpus, resources->nhosts);
    NUMBERS(resources, cpus_used, resources->nhosts);
    NUMBERS(resources, memory_allocated, resources->nhosts);
    NUMBERS(resources, memory_used, resources->nhosts);
    NUMBERS(resources, tasks_per_node, resources->nhosts);
    NUMBERS(resources, cpu_array_value, resources->cpu_array_cnt);
    NUMBERS(resources, cpu_array_reps, resources->cpu_array_cnt);
    size_t shapes = 0;
    for (uint32_t seen = 0; resources->sock_core_rep_count && seen < resources->nhosts; shapes++) {
        seen += resources->sock_core_rep_count[shapes];
    }
    NUMBERS(resources, sock_core_rep_count, shapes);
    NUMBERS(resources, sockets_per_node, shapes);
    NUMBERS(resources, cores_per_socket, shapes);
#if SLURM_HAS_NODE_RANKS
    NUMBERS(resources, node_ranks, resources->nhosts);
#endif
    end_object();
}

static void begin_gres(const gres_state_t* state) {
    const char* type = ((const gres_job_state_t*)state->gres_data)->type_name;
    char name[128];
    snprintf(name, sizeof(name), "%s%s%s", state->gres_name, type ? ":" : "", type ? type : "");
    begin_object(name);
}

// A selection's arrays have an entry for each node of the cluster. This writes those of `nodes`.
static void write_selection(const gres_job_state_t* gres, bitstr_t* nodes) {
    const uint32_t count = MIN(gres->total_node_cnt, bit_size(nodes));
    if (key_of_pointer("gres_cnt_node_select", gres->gres_cnt_node_select)) {
        begin_object(NULL);
        for (uint32_t i = 0; i < count; i++) {
            if (!bit_test(nodes, i)) continue;
            number(node_record_table_ptr[i]->name, (int64_t)gres->gres_cnt_node_select[i]);
        }
        end_object();
    }
    if (key_of_pointer("gres_bit_select", gres->gres_bit_select)) {
        begin_object(NULL);
        for (uint32_t i = 0; i < count; i++) {
            if (!bit_test(nodes, i)) continue;
            members(node_record_table_ptr[i]->name, gres->gres_bit_select[i], false);
        }
        end_object();
    }
}

static int write_gres_request(void* state, void* nodes) {
    const gres_job_state_t* gres = ((gres_state_t*)state)->gres_data;
    begin_gres(state);
    NUMBER(gres, total_gres);
    NUMBER(gres, total_node_cnt);
    NUMBER(gres, gres_per_job);
    NUMBER(gres, gres_per_node);
    NUMBER(gres, gres_per_socket);
    NUMBER(gres, gres_per_task);
    NUMBER(gres, cpus_per_gres);
    NUMBER(gres, mem_per_gres);
    NUMBER(gres, def_cpus_per_gres);
    NUMBER(gres, def_mem_per_gres);
#if SLURM_HAS_GRES_PER_BIT
    PRESENCE(gres, gres_per_bit_select);
#endif
#if SLURM_HAS_RESTRICTED_CORES
    PRESENCE(gres, res_gpu_cores);
#endif
    write_selection(gres, nodes);
    end_object();
    return 0;
}

// An allocation's arrays have an entry for each node of the job.
static int write_gres_allocation(void* state, void* unused) {
    (void)unused;
    const gres_job_state_t* gres = ((gres_state_t*)state)->gres_data;
    begin_gres(state);
    NUMBERS(gres, gres_cnt_node_alloc, gres->node_cnt);
    begin_object("gres_bit_alloc");
    for (uint32_t i = 0; gres->gres_bit_alloc && i < gres->node_cnt; i++) {
        char position[16];
        snprintf(position, sizeof(position), "%" PRIu32, i);
        members(position, gres->gres_bit_alloc[i], false);
    }
    end_object();
    end_object();
    return 0;
}

static int write_victim(void* job, void* unused) {
    (void)unused;
    const job_record_t* victim = job;
    char id[16];
    snprintf(id, sizeof(id), "%" PRIu32, victim->job_id);
    text(id, victim->name);
    return 0;
}

static void write_list(const char* name, void* list, ListForF write, void* argument) {
    begin_object(name);
    if (list) list_for_each(list, write, argument);
    end_object();
}

struct line {
    char* bytes;
    size_t size;
};

static void begin_line(struct line* line, const char* mode, const job_record_t* job) {
    out = open_memstream(&line->bytes, &line->size);
    if (!out) abort();
    begin_object(NULL);
    text("mode", mode);
    text("name", job->name);
    NUMBER(job, job_id);
    NUMBER(job, user_id);
    text("partition", job->part_ptr ? job->part_ptr->name : NULL);
    text("reservation", job->resv_name);
}

// The file is opened for each line, so that a test can remove it between two requests.
static void end_line(struct line* line) {
    fputs("}\n", out);
    fclose(out);
    const char* path = getenv("RECORDER_FILE");
    const int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (file < 0 || write(file, line->bytes, line->size) != (ssize_t)line->size) abort();
    close(file);
    free(line->bytes);
}

static bool has_powered_down_node(bitstr_t* nodes) {
    for (int i = 0; i < bit_size(nodes); i++) {
        if (bit_test(nodes, i) && IS_NODE_POWERED_DOWN(node_record_table_ptr[i])) return true;
    }
    return false;
}

static bool is_backfill_thread(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "bckfl") == 0;
}

// Some requests make a plugin loop for ever. This ends slurmctld after a second of CPU time.
static timer_t start_watchdog(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec limit = {.it_value = {.tv_sec = 1}};
    timer_t timer = NULL;
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0) abort();
    timer_settime(timer, 0, &limit, NULL);
    return timer;
}

static const char* mode_name(uint16_t mode) {
    if (mode == SELECT_MODE_RUN_NOW) return "run-now";
    return mode == SELECT_MODE_TEST_ONLY ? "test-only" : "will-run";
}

// slurmctld treats all other failures alike.
static const char* result_name(int rc) {
    if (rc == SLURM_SUCCESS) return "success";
    if (rc == ESLURM_NOT_SUPPORTED) return "ESLURM_NOT_SUPPORTED";
#if SLURM_HAS_LICENSES_IN_SELECT
    if (rc == ESLURM_LICENSES_UNAVAILABLE) return "ESLURM_LICENSES_UNAVAILABLE";
#endif
#ifdef IS_TOPO_ERROR
    if (IS_TOPO_ERROR(rc)) return "ESLURM_TOPO_*";
#endif
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 11, 0)
    if (rc == ESLURM_REQUESTED_TOPO_CONFIG_UNAVAILABLE) {
        return "ESLURM_REQUESTED_TOPO_CONFIG_UNAVAILABLE";
    }
#endif
    return "failure";
}

static int recorded_job_test(job_record_t* job, bitstr_t* nodes, uint32_t min_nodes,
                             uint32_t max_nodes, uint32_t req_nodes, uint16_t mode,
                             void* candidates, void** victims, void* reserved, void* will_run) {
    const bool withholds = getenv("RECORDER_WITHHOLDS") != NULL;
    if (withholds && !job->het_job_id && is_backfill_thread()) return ESLURM_NODES_BUSY;
    bitstr_t* offered = bit_copy(nodes);
    timer_t watchdog = start_watchdog();
    const int rc = plugin_job_test(job, nodes, min_nodes, max_nodes, req_nodes, mode, candidates,
                                   victims, reserved, will_run);
    timer_delete(watchdog);
    const bool preempts = victims && *victims && list_count(*victims) > 0;
    const bool withheld = rc == SLURM_SUCCESS && mode == SELECT_MODE_RUN_NOW && withholds &&
                          (preempts || has_powered_down_node(nodes));
    const uint32_t sizes[] = {min_nodes, max_nodes, req_nodes};
    struct line line;
    begin_line(&line, mode_name(mode), job);
    members("offered", offered, true);
    numbers("sizes", sizes, sizeof(*sizes), 3);
    number("candidates", candidates ? list_count(candidates) : 0);
    number("rc", rc);
    text("result", result_name(rc));
    number("withheld", withheld);
    members("nodes", nodes, true);
    write_list("victims", victims ? *victims : NULL, write_victim, NULL);
    write_job(job);
    write_details(job);
    write_resources(job->job_resrcs);
    write_list("gres", job->gres_list_req, write_gres_request, nodes);
    end_line(&line);
    FREE_NULL_BITMAP(offered);
    if (!withheld) return rc;
    if (preempts) list_flush(*victims);
    free_job_resources(&job->job_resrcs);
    return ESLURM_NODES_BUSY;
}

static int recorded_job_fini(job_record_t* job) {
    struct line line;
    begin_line(&line, "end", job);
    text("tres", job->tres_fmt_alloc_str);
#if SLURM_HAS_STEPMGR
    NUMBER(job, resv_port_cnt);
#endif
    write_job(job);
    write_resources(job->job_resrcs);
    write_list("gres", job->gres_list_alloc, write_gres_allocation, NULL);
    end_line(&line);
    return plugin_job_fini(job);
}

// Older releases load every select plugin, so only the configured one is wrapped.
EXPORTED void* dlsym(void* restrict handle, const char* restrict name) {
    void* (*find)(void*, const char*) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    void* symbol = find(handle, name);
    const bool is_test = strcmp(name, "select_p_job_test") == 0;
    if (!symbol || (!is_test && strcmp(name, "select_p_job_fini") != 0)) return symbol;
    if (strcmp(find(handle, "plugin_type"), slurm_conf.select_type) != 0) return symbol;
    if (is_test) {
        plugin_job_test = symbol;
        return recorded_job_test;
    }
    plugin_job_fini = symbol;
    return recorded_job_fini;
}
