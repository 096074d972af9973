// Writes snapshots for sledger, and the reason for waiting into SystemComment, from a thread of its
// own. It holds slurmctld's locks only to copy values out and to set the comments.
#pragma once

#include <memory>

#include "slurm/ctld/sync_link.h"
#include "util/worker.h"

namespace ledger::ctld {

class Publisher {
public:
    explicit Publisher(std::shared_ptr<SyncLink> ledger_sync);

    // Call at start and on each reconfigure, with the configuration lock held.
    void configure(const Options& options);

private:
    class Round;

    std::shared_ptr<Round> round_;
    util::Worker timer_;
};

// Takes our part out of a job's SystemComment, or replaces it. Needs the job write lock.
void set_why_comment(job_record_t& job, std::string_view why = {});

}  // namespace ledger::ctld
