/*
 * Preloaded into slurmctld by tests, to stand for a file server that does not answer. While the
 * file $BLOCK_IO_SWITCH exists, a thread that touches a path under $BLOCK_IO_DIR waits, and says so
 * by making the file $BLOCK_IO_SWITCH.THREAD.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 20000 };

static void stall(const char* path) {
    const char* directory = getenv("BLOCK_IO_DIR");
    const char* control = getenv("BLOCK_IO_SWITCH");
    if (!directory || strncmp(path, directory, strlen(directory)) != 0) return;
    while (access(control, F_OK) == 0) {
        char thread[16] = "";
        char sign[PATH_MAX];
        prctl(PR_GET_NAME, thread);
        snprintf(sign, sizeof sign, "%s.%s", control, thread);
        close(creat(sign, S_IRUSR | S_IWUSR));
        usleep(POLL_MICROSECONDS);
    }
}

int mkdir(const char* path, mode_t mode) {
    stall(path);
    return mkdirat(AT_FDCWD, path, mode);
}

int lstat(const char* path, struct stat* status) {
    stall(path);
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int openat(int directory, const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    stall(path);
    int (*next)(int, const char*, int, ...) = dlsym(RTLD_NEXT, "openat");
    return next(directory, path, flags, mode);
}
