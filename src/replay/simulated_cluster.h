// A simulated cluster, on which jobs are placed by one rule.
#pragma once

#include "replay/rule.h"
#include "replay/workload.h"

namespace ledger::replay {

// The soonest that a job could start, and where.
struct EarliestStart {
    Seconds start = 0;
    std::vector<NodeIndex> nodes;
};

// The workload must outlive it, and each job must be one of the workload's.
class SimulatedCluster {
public:
    SimulatedCluster(const Workload& workload, const Rule& rule);

    // False means that the job cannot fit. This costs far less than a start that fails.
    bool might_fit(const Job& job, const NodeSet& nodes);
    bool start(const Job& job, const NodeSet& nodes, Seconds now);
    void end(const Job& job);
    EarliestStart earliest_start_of(const Job& job, Seconds now) const;

    uint64_t busy_cpus() const { return busy_cpus_; }
    uint64_t busy_gpus() const { return busy_gpus_; }

private:
    JobId id_of(const Job& job) const;
    Request request_of(const Job& job) const;
    void list_open_nodes();

    const Workload& workload_;
    Rule rule_;
    Ledger ledger_;
    uint64_t busy_cpus_ = 0;
    uint64_t busy_gpus_ = 0;
    // Nodes with an idle core, and those of them with a free GPU, as of `listed_generation_`.
    std::vector<NodeIndex> open_nodes_;
    std::vector<NodeIndex> open_gpu_nodes_;
    uint64_t listed_generation_ = 0;
};

// When the scheduler expects a job to have ended, after its start.
inline Seconds expected_runtime(const Job& job) { return std::max(job.limit, job.runtime); }

}  // namespace ledger::replay
