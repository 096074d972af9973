// Loads the select plugin beside Slurm's library and without slurmctld, as sinfo or srun does.
#define _GNU_SOURCE
#include <check.h>
#include <dlfcn.h>
#include <errno.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "src/common/pack.h"

#define PLUGIN ".libs/select_cons_tres_ledger.so"
#define SHADOW ".libs/select_cons_tres.so"
#define CONS_TRES_ID 109
#define COMMANDS_LOAD_PLUGIN (SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(25, 5, 0))

static void* slurm;
static void* plugin;

static void* symbol_of(void* library, const char* name) {
    void* symbol = dlsym(library, name);
    ck_assert_msg(symbol != NULL, "%s is missing", name);
    return symbol;
}

#define CALL(library, type, name, ...) ((type)symbol_of(library, name))(__VA_ARGS__)

// RTLD_NOW fails on any symbol that only slurmctld has, unless it is weak. From 25.05 no command
// loads a select plugin.
#define BINDING (COMMANDS_LOAD_PLUGIN ? RTLD_NOW : RTLD_LAZY)

static void load(void) {
    slurm = dlopen(SLURM_LIBDIR "/libslurmfull.so", RTLD_NOW | RTLD_GLOBAL);
    ck_assert_msg(slurm != NULL, "%s", dlerror());
    plugin = dlopen(PLUGIN, BINDING);
    ck_assert_msg(plugin != NULL, "%s", dlerror());
}

// Calls `visit` with each word that a shell command prints.
static int for_each_word(const char* command, void (*visit)(const char*)) {
    FILE* output = popen(command, "r");
    ck_assert_ptr_nonnull(output);
    char word[256];
    int count = 0;
    for (; fscanf(output, "%255s", word) == 1; ++count) visit(word);
    pclose(output);
    return count;
}

static void is_defined(const char* name) { symbol_of(plugin, name); }

START_TEST(defines_every_symbol_that_slurm_asks_for) {
    const char* asked = "cat " SLURM_SOURCE "/src/common/select.c " SLURM_SOURCE
                        "/src/interfaces/select.c 2>/dev/null | "
                        "sed -n 's/^\\t\"\\(select_p_[a-z_]*\\)\",*$/\\1/p'";
    ck_assert_int_ge(for_each_word(asked, is_defined), 10);
}
END_TEST

static void belongs_to_slurm(const char* name) {
    ck_assert_msg(!strncmp(name, "select_p_", 9) || !strncmp(name, "plugin_", 7) ||
                      !strcmp(name, "init") || !strcmp(name, "fini"),
                  "%s is exported", name);
}

START_TEST(exports_nothing_else) {
    const char* exported = "nm -D --defined-only " PLUGIN " | awk '{ print $3 }'";
    ck_assert_int_ge(for_each_word(exported, belongs_to_slurm), 10);
}
END_TEST

static void is_a_runtime(const char* library) {
    const char* runtimes[] = {"libc.so",    "libm.so",  "libgcc_s.so", "libstdc++.so", "ld-linux",
                              "libpthread", "libdl.so", "libasan",     "libubsan",     "libtsan"};
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; ++i) {
        if (!strncmp(library, runtimes[i], strlen(runtimes[i]))) return;
    }
    ck_abort_msg("the plugin needs %s", library);
}

START_TEST(links_only_the_runtimes) {
    const char* needed = "objdump -p " PLUGIN " | awk '$1 == \"NEEDED\" { print $2 }'";
    ck_assert_int_ge(for_each_word(needed, is_a_runtime), 2);
}
END_TEST

START_TEST(has_a_name_that_slurm_takes_for_cons_tres) {
    ck_assert_str_eq(symbol_of(plugin, "plugin_type"), "select/cons_tres_ledger");
    ck_assert_uint_eq(*(uint32_t*)symbol_of(plugin, "plugin_version"), SLURM_VERSION_NUMBER);
}
END_TEST

START_TEST(is_cons_tres_in_shadow_mode) {
    void* shadow = dlopen(SHADOW, BINDING);
    ck_assert_msg(shadow != NULL, "%s", dlerror());
    ck_assert_str_eq(symbol_of(shadow, "plugin_type"), "select/cons_tres");
    ck_assert_uint_eq(*(uint32_t*)symbol_of(shadow, "plugin_id"), CONS_TRES_ID);
}
END_TEST

#if !COMMANDS_LOAD_PLUGIN
START_TEST(has_the_id_under_which_gpus_are_allowed) {
    ck_assert_uint_eq(*(uint32_t*)symbol_of(plugin, "plugin_id"), CONS_TRES_ID);
}
END_TEST
#else
START_TEST(keeps_a_private_id_in_commands) {
    ck_assert_int_eq(CALL(plugin, int (*)(void), "init"), 0);
    ck_assert_uint_eq(*(uint32_t*)symbol_of(plugin, "plugin_id"), 110);
    ck_assert_int_eq(CALL(plugin, int (*)(void), "fini"), 0);
}
END_TEST

// What cons_tres sends for a node: its id, 6 CPUs, 4096 MiB, the TRES as text, and a weight of 0.
static const char kNodeOnTheWire[] =
    "\0\0\0\x6d"
    "\0\x06"
    "\0\0\0\0\0\0\x10\0"
    "\0\0\0\x06"
    "cpu=6\0"
    "\0\0\0\0\0\0\0\0";
enum { kNodeBytes = sizeof kNodeOnTheWire - 1, kIdBytes = 4 };

typedef int (*Unpack)(void**, buf_t*, uint16_t);
typedef int (*Pack)(void*, buf_t*, uint16_t);

static buf_t* buffer_with_our_id(void) {
    buf_t* buffer = CALL(slurm, buf_t * (*)(uint32_t), "init_buf", 1024);
    const uint32_t id = *(uint32_t*)symbol_of(plugin, "plugin_id");
    CALL(slurm, void (*)(uint32_t, buf_t*), "pack32", id, buffer);
    return buffer;
}

static buf_t received_node(uint32_t length) {
    return (buf_t){
        .magic = BUF_MAGIC, .head = (char*)kNodeOnTheWire, .size = length, .processed = kIdBytes};
}

START_TEST(sends_a_node_in_the_very_bytes_of_cons_tres) {
    buf_t received = received_node(kNodeBytes);
    void* figures = NULL;
    ck_assert_int_eq(
        CALL(plugin, Unpack, "select_p_select_nodeinfo_unpack", &figures, &received, 0), 0);

    buf_t* sent = buffer_with_our_id();
    ck_assert_int_eq(CALL(plugin, Pack, "select_p_select_nodeinfo_pack", figures, sent, 0), 0);
    ck_assert_uint_eq(sent->processed, kNodeBytes);
    ck_assert_mem_eq(sent->head, kNodeOnTheWire, kNodeBytes);
    CALL(plugin, int (*)(void*), "select_p_select_nodeinfo_free", figures);
    CALL(slurm, void (*)(buf_t*), "free_buf", sent);
}
END_TEST

// The public library exports less than the one that Slurm's own commands link.
START_TEST(serves_a_program_that_links_libslurm) {
    slurm = dlopen(SLURM_LIBDIR "/../libslurm.so", RTLD_NOW | RTLD_GLOBAL);
    ck_assert_msg(slurm != NULL, "%s", dlerror());
    plugin = dlopen(PLUGIN, RTLD_LAZY);
    ck_assert_msg(plugin != NULL, "%s", dlerror());
    ck_assert_int_eq(((int (*)(void))symbol_of(plugin, "init"))(), 0);
    buf_t received = received_node(kNodeBytes);
    void* figures = NULL;
    ck_assert_int_eq(
        CALL(plugin, Unpack, "select_p_select_nodeinfo_unpack", &figures, &received, 0), 0);
    buf_t* sent = CALL(slurm, buf_t * (*)(uint32_t), "slurm_init_buf", 1024);
    ck_assert_int_eq(CALL(plugin, Pack, "select_p_select_nodeinfo_pack", figures, sent, 0), 0);
    ck_assert_mem_eq(sent->head, &kNodeOnTheWire[kIdBytes], kNodeBytes - kIdBytes);
    CALL(slurm, void (*)(buf_t*), "slurm_free_buf", sent);
    CALL(plugin, int (*)(void*), "select_p_select_nodeinfo_free", figures);
    ck_assert_int_eq(((int (*)(void))symbol_of(plugin, "fini"))(), 0);
}
END_TEST

START_TEST(refuses_a_truncated_node) {
    buf_t received = received_node(_i);
    void* figures = &received;
    ck_assert_int_ne(
        CALL(plugin, Unpack, "select_p_select_nodeinfo_unpack", &figures, &received, 0), 0);
    ck_assert_ptr_null(figures);
}
END_TEST

START_TEST(sends_a_job_under_the_id_of_cons_tres) {
    buf_t* sent = buffer_with_our_id();
    ck_assert_int_eq(CALL(plugin, Pack, "select_p_select_jobinfo_pack", NULL, sent, 0), 0);
    ck_assert_uint_eq(sent->processed, kIdBytes);
    ck_assert_mem_eq(sent->head, kNodeOnTheWire, kIdBytes);
    CALL(slurm, void (*)(buf_t*), "free_buf", sent);
}
END_TEST
#endif

static const char* const kJobCallbacks[] = {"select_p_job_test",   "select_p_job_fini",
                                            "select_p_job_resume", "select_p_job_resized",
                                            "select_p_job_expand", "select_p_select_nodeinfo_set"};

START_TEST(refuses_a_missing_job) {
    typedef int (*Callback)(void*, void*, long, long, long, long, void*, void*, void*, void*);
    ck_assert_int_eq(CALL(plugin, Callback, kJobCallbacks[_i], 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
                     EINVAL);
}
END_TEST

int main(void) {
    TCase* tests = tcase_create("select");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, load, NULL);
    tcase_add_test(tests, defines_every_symbol_that_slurm_asks_for);
    tcase_add_test(tests, exports_nothing_else);
    tcase_add_test(tests, links_only_the_runtimes);
    tcase_add_test(tests, has_a_name_that_slurm_takes_for_cons_tres);
    tcase_add_test(tests, is_cons_tres_in_shadow_mode);
#if !COMMANDS_LOAD_PLUGIN
    tcase_add_test(tests, has_the_id_under_which_gpus_are_allowed);
#else
    tcase_add_test(tests, keeps_a_private_id_in_commands);
    tcase_add_test(tests, sends_a_node_in_the_very_bytes_of_cons_tres);
    tcase_add_loop_test(tests, refuses_a_truncated_node, kIdBytes, kNodeBytes);
    tcase_add_test(tests, sends_a_job_under_the_id_of_cons_tres);
#endif
    tcase_add_loop_test(tests, refuses_a_missing_job, 0,
                        sizeof kJobCallbacks / sizeof *kJobCallbacks);

    Suite* suite = suite_create("abi");
    suite_add_tcase(suite, tests);
#if COMMANDS_LOAD_PLUGIN
    TCase* without_fixture = tcase_create("libslurm");
    tcase_add_test(without_fixture, serves_a_program_that_links_libslurm);
    suite_add_tcase(suite, without_fixture);
#endif
    SRunner* runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
