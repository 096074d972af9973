/* Spoils our programs on their way to the kernel, so that the real verifier rejects them. */
#ifndef LEDGER_LOAD_FAULT_H
#define LEDGER_LOAD_FAULT_H

#ifdef __cplusplus
extern "C" {
#endif

struct load_fault {
    int loads_to_spoil;
    int loads_seen;
    int loads_with_log;
};

/*
 * For a test that links this. Where it is preloaded instead, $LOAD_FAULT_FILE names a file; while
 * that exists, each process gets as many good loads as the file has bytes, and then none.
 */
extern struct load_fault load_fault;

#ifdef __cplusplus
}
#endif

#endif
