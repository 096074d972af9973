// Writes snapshots for sledger, and the reason for waiting into SystemComment, from a thread of its
// own. It holds slurmctld's locks only to copy values.
#pragma once

#include <functional>
#include <memory>

#include "store/worker.h"

#include "slurm/books.h"
#include "slurm/health_watch.h"

namespace ledger::ctld {

class Publisher {
public:
    // Runs a step under the lock that guards the books.
    using Access = std::function<void(const std::function<void(Books&)>&)>;

    // Neither argument is used after the destructor has begun.
    Publisher(Access access, const HealthWatch& health);
    Publisher(const Publisher&) = delete;
    Publisher& operator=(const Publisher&) = delete;
    ~Publisher();

    // Call at start and on each reconfigure, with the configuration lock held.
    void configure(const Options& options);

private:
    class Round;

    std::shared_ptr<Round> round_;
    store::Worker timer_;
};

// Takes our part out of a job's SystemComment, or replaces it. Needs the job write lock.
void set_why_comment(job_record_t& job, std::string_view why = {});

}  // namespace ledger::ctld
