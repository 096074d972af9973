/*
 * Preloaded into slurmctld by tests, to make Slurm's GRES code reject grants on a node of one GRES.
 *
 * REJECTIONS_FILE holds how many are still to be rejected. A select plugin copies the job's cores
 * just before it asks for a grant, and Slurm then looks for the GRES on the node, here in vain.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static __thread bool rejecting;

static bool take_rejection(void) {
    char text[16] = "";
    FILE* file = fopen(getenv("REJECTIONS_FILE"), "r+");
    const long left = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
    if (left > 0) {
        rewind(file);
        fprintf(file, "%ld ", left - 1);
    }
    fclose(file);
    return left > 0;
}

void* copy_job_resources_node(void* resources, uint32_t node) {
    void* (*next)(void*, uint32_t) = dlsym(RTLD_NEXT, "copy_job_resources_node");
    rejecting = take_rejection();
    return next(resources, node);
}

static int find(const char* function, void* gres, void* key) {
    int (*next)(void*, void*) = dlsym(RTLD_NEXT, function);
    const bool hidden = rejecting;
    rejecting = false;
    return hidden ? 0 : next(gres, key);
}

int gres_find_id(void* gres, void* id) { return find("gres_find_id", gres, id); }

// For a job with whole nodes, Slurm looks for the node's GRES in the job's list instead.
int gres_find_job_by_key(void* gres, void* key) { return find("gres_find_job_by_key", gres, key); }
