#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "load_fault.h"

#include <dlfcn.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SYSCALL_ARGUMENTS = 6, INVALID_VERDICT = 7 };

struct load_fault load_fault;

static bool should_spoil(void) {
    const char* path = getenv("LOAD_FAULT_FILE");
    struct stat status;
    if (path != NULL) return stat(path, &status) == 0 && load_fault.loads_seen > status.st_size;
    if (load_fault.loads_to_spoil == 0) return false;
    --load_fault.loads_to_spoil;
    return true;
}

/* The instruction before the exit, if this load is to fail. The whole program is logged first. */
static struct bpf_insn* victim_of(const union bpf_attr* request) {
    if (strcmp(request->prog_name, "ledger_devices") != 0) return NULL;
    ++load_fault.loads_seen;
    if (request->log_buf != 0) ++load_fault.loads_with_log;
    if (!should_spoil()) return NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (struct bpf_insn*)request->insns + request->insn_cnt - 2;
}

__attribute__((visibility("default"), no_sanitize("address"))) long syscall(long number, ...) {
    void* given[SYSCALL_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int index = 0; index < SYSCALL_ARGUMENTS; ++index) given[index] = va_arg(arguments, void*);
    va_end(arguments);

    long (*const real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    const bool is_load = number == SYS_bpf && (int)(long)given[0] == BPF_PROG_LOAD;
    struct bpf_insn* const victim = is_load ? victim_of(given[1]) : NULL;
    struct bpf_insn original = {0};
    if (victim != NULL) {
        original = *victim;
        *victim = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = INVALID_VERDICT};
    }
    const long result = real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
    if (victim != NULL) *victim = original;
    return result;
}
