/*
 * Preloaded into slurmctld, to count the thread CPU time that it spends in its select plugin.
 * Slurm finds a plugin's functions with dlsym(), so this hands it timed ones instead.
 *
 * PLUGIN_CLOCK_TYPE names the plugin, and PLUGIN_CLOCK_FILE an existing file that receives a
 * struct tally for each enum call.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The first three are the values of Slurm's SELECT_MODE_*. */
enum call { RUN_NOW, TEST_ONLY, WILL_RUN, BOOK, RELEASE, CALLS };

struct tally {
    _Atomic uint64_t calls;
    _Atomic uint64_t nanoseconds;
};

/* Releases differ in how many pointers follow the mode; a function ignores those it lacks. */
typedef int job_test_f(void*, void*, uint32_t, uint32_t, uint32_t, uint16_t, void*, void*, void*,
                       void*);
typedef int job_event_f(void*);
typedef void* dlsym_f(void*, const char*);

static struct tally* tallies;
static job_test_f* job_test;
static job_event_f* job_begin;
static job_event_f* nodeinfo_set;
static job_event_f* job_fini;

static uint64_t thread_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void count(enum call call, uint64_t calls, uint64_t start) {
    tallies[call].nanoseconds += thread_time() - start;
    tallies[call].calls += calls;
}

static int timed_job_test(void* job, void* nodes, uint32_t least, uint32_t most, uint32_t wanted,
                          uint16_t mode, void* candidates, void* victims, void* reserved,
                          void* window) {
    const uint64_t start = thread_time();
    const int result =
        job_test(job, nodes, least, most, wanted, mode, candidates, victims, reserved, window);
    if (mode <= WILL_RUN) count((enum call)mode, 1, start);
    return result;
}

static int timed_event(job_event_f* event, void* job, enum call call, uint64_t calls) {
    const uint64_t start = thread_time();
    const int result = event(job);
    count(call, calls, start);
    return result;
}

/* A plugin may book a job in either of these two, so together they are one call. */
static int timed_job_begin(void* job) { return timed_event(job_begin, job, BOOK, 0); }
static int timed_nodeinfo_set(void* job) { return timed_event(nodeinfo_set, job, BOOK, 1); }
static int timed_job_fini(void* job) { return timed_event(job_fini, job, RELEASE, 1); }

static void map_tallies(void) {
    const char* path = getenv("PLUGIN_CLOCK_FILE");
    const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    tallies = mmap(NULL, CALLS * sizeof *tallies, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (tallies == MAP_FAILED) {
        perror("plugin_clock: PLUGIN_CLOCK_FILE");
        _exit(1);
    }
    close(file);
}

static void* timed(const char* name, void* function) {
    if (!tallies) map_tallies();
    if (!strcmp(name, "select_p_job_test")) return job_test = function, timed_job_test;
    if (!strcmp(name, "select_p_job_begin")) return job_begin = function, timed_job_begin;
    if (!strcmp(name, "select_p_job_fini")) return job_fini = function, timed_job_fini;
    if (!strcmp(name, "select_p_select_nodeinfo_set"))
        return nodeinfo_set = function, timed_nodeinfo_set;
    return function;
}

__attribute__((visibility("default"))) void* dlsym(void* handle, const char* name) {
    dlsym_f* find = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    void* function = find(handle, name);
    if (!function || strncmp(name, "select_p_", strlen("select_p_")) != 0) return function;

    const char* type = find(handle, "plugin_type");
    const char* wanted = getenv("PLUGIN_CLOCK_TYPE");
    return type && wanted && !strcmp(type, wanted) ? timed(name, function) : function;
}
