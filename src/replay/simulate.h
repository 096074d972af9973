// Runs a workload under one rule.
#pragma once

#include <functional>

#include "replay/rule.h"
#include "replay/workload.h"

namespace ledger::replay {

// What holds from `at` until the next sample.
struct Sample {
    int64_t at = 0;  // seconds; in a fill, jobs offered
    uint64_t busy_cpus = 0;
    uint64_t idle_gpus = 0;
    uint64_t waiting_jobs = 0;  // in a fill, those refused
    bool gpu_job_waits = false;
};

struct Outcome {
    std::string rule;
    std::vector<Sample> samples{};
    std::vector<Seconds> waits{};  // of the jobs that started
};

// Called with the number of jobs that have been dealt with.
using Progress = std::function<void(size_t)>;

// Each queue is first come, first served, with backfill that does not delay the head of any.
Outcome simulate(const Workload& workload, const Rule& rule, const Progress& progress);

// Starts or refuses each job in turn, and ends none, until they have asked for as many GPUs as
// there are; or CPUs, if there are no GPUs.
Outcome fill(const Workload& workload, const Rule& rule, const Progress& progress);

}  // namespace ledger::replay
