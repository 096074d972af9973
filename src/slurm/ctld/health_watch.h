// Watches slurmctld's nodes and jobs for signs of a bad node, and keeps the health records.
#pragma once

#include "health/boots.h"
#include "health/keeper.h"
#include "slurm/ctld/node_context.h"

namespace ledger::ctld {

void log_health_problem(const std::string& problem);

// It lives through a reconfigure. Each method needs the Controller's mutex, and none waits for a
// disk.
class HealthWatch {
public:
    explicit HealthWatch(health::HealthKeeper& records) : records_(records) {}

    void set_half_life(health::Seconds half_life);

    // Needs the node read lock. Call it whenever node indices may have changed, and every second,
    // since no callback reports a boot.
    void observe_nodes(health::Time now);

    // Call from select_p_job_fini(), which holds the job write lock. If the job's batch step
    // vanished, says so in its SystemComment, makes a rerun append, and records it. Of any job, it
    // drops node addresses that never became known.
    void on_job_end(job_record_t& job);

    // By node index, as of the last observation.
    std::span<const uint8_t> suspicion() const { return suspicion_; }
    NodeSuspicion suspicion_for(const job_record_t& job) const;

private:
    struct Watched {
        std::string name;  // Empty for a gap in the table.
        health::BootTracker boots;
        // Its GRES are looked at again when the records change, as they may have been cleared.
        uint64_t gres_seen_at_revision = UINT64_MAX;
    };

    bool follow_node_table();
    void observe_node(const node_record_t& node, Watched& watched, health::Time now);
    void observe_boots(const health::PowerObservation& seen, Watched& watched, health::Time now);
    void observe_gres(const node_record_t& node, health::Time now);
    void judge(health::Time now);

    health::HealthKeeper& records_;
    std::vector<Watched> nodes_;
    health::Seconds half_life_ = 0;
    uint64_t judged_revision_ = 0;
    health::Time judged_at_ = 0;
    std::vector<uint8_t> suspicion_;
    std::map<uint32_t, std::vector<size_t>> nodes_that_lost_;  // by job ID
};

}  // namespace ledger::ctld
