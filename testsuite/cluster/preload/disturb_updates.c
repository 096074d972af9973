/*
 * Stands between sledger and libslurm. With -DSLOW each change to a job is followed by a pause in
 * which the scheduler runs. With -DONLY_RELEASE every update but a release is refused.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <slurm/slurm.h>
#include <unistd.h>

static int paused(int result) {
#ifdef SLOW
    if (result == SLURM_SUCCESS) sleep(3);
#endif
    return result;
}

int slurm_requeue2(char* id, uint32_t flags, job_array_resp_msg_t** reply) {
    __typeof__(slurm_requeue2)* real = dlsym(RTLD_NEXT, "slurm_requeue2");
    return paused(real(id, flags, reply));
}

int slurm_update_job2(job_desc_msg_t* update, job_array_resp_msg_t** reply) {
#ifdef ONLY_RELEASE
    if (update->priority != INFINITE) {
        errno = ESLURM_ACCESS_DENIED;
        return SLURM_ERROR;
    }
#endif
    __typeof__(slurm_update_job2)* real = dlsym(RTLD_NEXT, "slurm_update_job2");
    return paused(real(update, reply));
}
