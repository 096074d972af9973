/*
 * Preloaded into slurmctld by tests, to force what timing alone does not reproduce.
 *
 * It acts whenever the backfill thread goes to sleep, and is steered by files in $INJECT_RACE_DIR:
 *   hold    while it exists, backfill stays in the first yield of a cycle; "held" says so
 *   order   "repoint JOB FROM TO" sets the job's part_ptr, as backfill did in Slurm 15.08;
 *           "call JOB FUNCTION" calls a function of the select interface on the job;
 *           "weigh" writes the bytes that slurmctld has allocated to the file "heap".
 *           The file is removed when the order has been carried out.
 * It needs none of Slurm's headers, so it works on any release.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Tests set bf_yield_sleep above this, and every other sleep of that thread is below it. */
enum { YIELD_SECONDS = 4, POLL_MICROSECONDS = 10000 };
enum lock_level { NO_LOCK, READ_LOCK, WRITE_LOCK };

/* slurmctld_lock_t: configuration, jobs, nodes, partitions, federation, and room for more. */
struct locks {
    enum lock_level levels[8];
};

static void* slurm_symbol(const char* name) {
    void* symbol = dlsym(RTLD_DEFAULT, name);
    if (!symbol) {
        fprintf(stderr, "fatal: injector: slurmctld has no %s\n", name);
        abort();
    }
    return symbol;
}

static const char* control_file(const char* name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("INJECT_RACE_DIR"), name);
    return path;
}

/* part_ptr is the one word of a job's record that holds its partition's address. */
static void repoint(void** job, const char* from, const char* to) {
    void* (*find_partition)(const char*) = slurm_symbol("find_part_record");
    const size_t words = ((size_t*)job)[-1] / sizeof *job; /* xmalloc keeps the size there */
    for (size_t word = 0; word < words; word++) {
        if (job[word] == find_partition(from)) {
            job[word] = find_partition(to);
            return;
        }
    }
    fprintf(stderr, "fatal: injector: the job does not point to partition %s\n", from);
}

static void carry_out(const char* verb, uint32_t job_id, const char* first, const char* second) {
    void (*lock)(struct locks) = slurm_symbol("lock_slurmctld");
    void (*unlock)(struct locks) = slurm_symbol("unlock_slurmctld");
    void* (*find_job)(uint32_t) = slurm_symbol("find_job_record");
    const struct locks locks = {{READ_LOCK, WRITE_LOCK, WRITE_LOCK, READ_LOCK, READ_LOCK}};

    lock(locks);
    if (strcmp(verb, "repoint") == 0) {
        repoint(find_job(job_id), first, second);
    } else {
        int (*callback)(void* job, bool by_administrator) = slurm_symbol(first);
        callback(find_job(job_id), true);
    }
    unlock(locks);
}

static void weigh(void) {
    size_t (*sanitized)(void) = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
    const struct mallinfo2 heap = mallinfo2();
    FILE* file = fopen(control_file("heap"), "w");
    fprintf(file, "%zu\n", sanitized ? sanitized() : heap.uordblks + heap.hblkhd);
    fclose(file);
}

static void obey_order(void) {
    char verb[16] = "";
    char job[16] = "";
    char first[64] = "";
    char second[64] = "";
    FILE* order = fopen(control_file("order"), "r");
    if (!order) {
        return;
    }
    if (fscanf(order, "%15s %15s %63s %63s", verb, job, first, second) >= 3) {
        carry_out(verb, strtoul(job, NULL, 0), first, second);
    } else if (strcmp(verb, "weigh") == 0) {
        weigh();
    }
    fclose(order);
    unlink(control_file("order"));
}

static bool is_backfill_thread(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "bckfl") == 0;
}

static void stay_while_held(void) {
    while (access(control_file("hold"), F_OK) == 0) {
        close(creat(control_file("held"), S_IRUSR | S_IWUSR));
        obey_order();
        usleep(POLL_MICROSECONDS);
    }
    unlink(control_file("held"));
}

int pthread_cond_timedwait(pthread_cond_t* cond, pthread_mutex_t* mutex,
                           const struct timespec* abstime) {
    if (is_backfill_thread()) {
        const bool is_yield = abstime->tv_sec - time(NULL) > YIELD_SECONDS;
        static bool was_yield;
        const bool is_first_yield = is_yield && !was_yield;
        was_yield = is_yield;
        obey_order();
        if (is_first_yield) {
            stay_while_held();
        }
        if (is_yield) {
            return ETIMEDOUT;
        }
    }
    int (*next)(pthread_cond_t*, pthread_mutex_t*, const struct timespec*) =
        dlsym(RTLD_NEXT, "pthread_cond_timedwait");
    return next(cond, mutex, abstime);
}
