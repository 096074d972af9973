// What the plugin remembers of its decisions, for sledger: counts, and each pending job's request.
#pragma once

#include <chrono>
#include <unordered_map>
#include <unordered_set>

#include "snapshot/snapshot.h"

#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

class DecisionLog {
public:
    using Clock = std::chrono::steady_clock;

    // Forgets all requests, whose node indices may be out of date. New ones are to be kept only
    // if somebody calls waiting(), which forgets the stale ones.
    void reset(bool keep_requests);
    void count(uint16_t mode, bool placed, PlacementFailure failure, Clock::time_point began);
    void remember(const compat::JobTest& test, const Request& request, const NodeSet& nodes,
                  time_t now);
    // Counts a decision that the work budget cut short, and logs the first for each job.
    void note_cut_short(const compat::JobTest& test, bool gave_up);
    void forget(JobId id) {
        jobs_.erase(id);
        cut_short_.erase(id);
    }

    // Returns the pending jobs and forgets the others. Needs the job read lock.
    std::vector<snapshot::PendingJob> waiting();
    snapshot::Statistics statistics() const;
    // Grows when a job is first remembered, or is offered other nodes.
    uint64_t revision() const { return revision_; }

private:
    struct Entry {
        snapshot::PendingJob job;
        size_t terms = 0;  // a hash of what decides which nodes slurmctld offers
        time_t noted = 0;
    };

    std::unordered_map<JobId, std::vector<Entry>> jobs_;  // one entry for each partition
    std::unordered_set<JobId> cut_short_;
    snapshot::Statistics statistics_;
    std::array<uint64_t, kFailureKinds> refusals_{};
    uint64_t revision_ = 0;
    bool keeps_requests_ = false;
};

}  // namespace ledger::ctld
