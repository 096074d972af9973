// Sums up the outcome of a replay.
#pragma once

#include "replay/simulate.h"

namespace ledger::replay {

struct Figures {
    size_t started = 0;
    size_t refused = 0;
    double cpu_utilisation = 0;  // from 0 to 1
    double gpu_utilisation = 0;
    double idle_gpus = 0;
    double mean_wait = 0;  // seconds
    Seconds p95_wait = 0;
    Seconds span = 0;
};

// Means from the first submission to the last end. GPUs count as idle while a GPU job waits.
Figures figures_over_time(const Outcome& outcome, const ClusterModel& model);
// The figures of the cluster as the last job of a fill left it.
Figures figures_at_end(const Outcome& outcome, const ClusterModel& model);

// The mean of `value` in each of `count` equal parts of the time from 0 to `end`.
std::vector<double> means_of(const std::vector<Sample>& samples, uint64_t Sample::*value,
                             int64_t end, size_t count);

}  // namespace ledger::replay
