// Compares the ledger with slurmctld's jobs twice a minute, from a thread of its own, so that no
// decision pays for it and an idle controller is checked too.
#pragma once

#include "slurm/ctld/sync_link.h"
#include "util/worker.h"

namespace ledger::ctld {

class Auditor {
public:
    explicit Auditor(std::shared_ptr<SyncLink> ledger_sync);

    // May be repeated.
    void start();

private:
    std::shared_ptr<SyncLink> ledger_sync_;
    // Not the publisher's thread, which a hanging disk can hold up.
    util::Worker timer_;
};

}  // namespace ledger::ctld
