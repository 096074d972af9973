/*
 * devices_launch MODULE CGROUP-MOUNT DIRECTORY COUNT TASK-PID
 * Stands for one slurmstepd: a new process, in C, that has loaded neither libbpf nor libstdc++.
 * Prints the milliseconds spent loading the module and working in it.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>
#include <time.h>

typedef int (*launch_step_function)(const char*, const char*, int, pid_t);

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int count, char** words) {
    if (count != 6) return EXIT_FAILURE;
    const double start = milliseconds();
    void* module = dlopen(words[1], RTLD_LAZY);
    const launch_step_function launch_step =
        module != NULL ? (launch_step_function)dlsym(module, "launch_step") : NULL;
    if (launch_step == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        return EXIT_FAILURE;
    }
    const double loaded = milliseconds();
    if (launch_step(words[2], words[3], atoi(words[4]), atoi(words[5])) != 0) return EXIT_FAILURE;
    printf("%f %f\n", loaded - start, milliseconds() - loaded);
    return EXIT_SUCCESS;
}
