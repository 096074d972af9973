// A job's options and its partition's settings, and the one function that makes a Request of them.
// slurmctld's job record, the options of `sledger try` and a history's jobs all come through here.
#pragma once

#include "core/model/request.h"

namespace ledger::request {

// What slurm.conf says about the jobs of one partition.
struct PartitionSettings {
    ConsumableResource cr_type = ConsumableResource::kCore;
    bool tracks_memory = true;                         // CR_Memory
    OverSubscribe oversubscribe = OverSubscribe::kNo;  // kYes stands for FORCE
    bool shares_on_request = false;                    // OverSubscribe=YES
    bool least_loaded = false;                         // LLN or CR_LLN
    bool pack_serial_at_end = false;
    bool block_over_sockets = false;  // CR_CORE_DEFAULT_DIST_BLOCK
    uint16_t cpus_per_gpu = 0;        // DefCpuPerGPU
    Mebibytes memory_per_gpu{};       // DefMemPerGPU
};

struct JobOptions {
    // Each option as slurmctld hands it to a select plugin. A field that resolve() does not name
    // reaches the core as it is, so a simple option needs no code here.
    Request given{};

    // Whether the user gave these, which the values alone do not show.
    bool tasks_given = false;
    bool cpus_per_task_given = false;
    bool memory_given = false;
    // The task count was only worked out from the least number of nodes, and grows with them.
    bool tasks_follow_nodes = false;
    bool is_serial = false;  // The job needs one CPU on one node.
};

// Applies the partition's settings, and the rules by which one option overrides another.
Request resolve(JobOptions options, const PartitionSettings& partition);

// The CPUs that DefCpuPerGPU gives to each task of a job with --gpus-per-task.
uint16_t default_cpus_per_task(const GresWant& gpus, uint16_t cpus_per_gpu);

}  // namespace ledger::request
