// Watches slurmctld's nodes and jobs for signs of a bad node, and keeps the health records.
#pragma once

#include <cstdint>
#include <ctime>
#include <memory>
#include <vector>

#include "conf/options.h"
#include "health/keeper.h"
#include "slurm/compat/ctld.h"

namespace ledger::ctld {

// For slurmctld only. Make one and keep it until fini(): it lives through a reconfigure. No method
// waits for a disk. Destroy it without slurmctld's locks, or that takes a second.
class HealthWatch {
public:
    HealthWatch();

    // Call at start and on each reconfigure, with the node lock held. From the first call on, a
    // thread of its own calls observe_nodes() every second, since no callback reports a boot.
    void configure(const Options& options);

    // Needs the node read lock. Call it whenever node indices may have changed.
    void observe_nodes(time_t now);

    // Call from select_p_job_fini(), which holds the job write lock. If the job's batch step
    // vanished, says so in its SystemComment, makes a rerun append, and records it. Of any job, it
    // drops node addresses that never became known.
    void on_job_end(job_record_t& job);

    // Changes whenever an answer below does. It takes no lock.
    [[nodiscard]] uint64_t generation() const;
    // 0 for a healthy node, up to 3. It takes a mutex, so keep the answers by generation.
    [[nodiscard]] uint8_t suspicion(size_t node_index) const;
    // The indices of the nodes that have lost this job's batch step.
    [[nodiscard]] std::vector<size_t> nodes_to_avoid(uint32_t job_id) const;

private:
    class Observer;

    health::HealthKeeper keeper_;
    std::shared_ptr<Observer> observer_;
    util::Worker timer_;
};

}  // namespace ledger::ctld
