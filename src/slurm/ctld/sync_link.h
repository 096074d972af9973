// How the plugin's own threads reach the LedgerSync, which they can outlive.
#pragma once

#include <functional>
#include <mutex>

#include "slurm/ctld/health_watch.h"
#include "slurm/ctld/ledger_sync.h"

namespace ledger::ctld {

class SyncLink {
public:
    using Step = std::function<void(LedgerSync&, const HealthWatch&)>;
    // Runs a step under the lock that guards the ledger.
    using Access = std::function<void(const Step&)>;

    explicit SyncLink(Access access) : access_(std::move(access)) {}

    // Take slurmctld's locks first. Does nothing once the link is cut.
    void use(const Step& step) {
        const std::scoped_lock lock(mutex_);
        if (access_) access_(step);
    }

    void cut() {
        const std::scoped_lock lock(mutex_);
        access_ = nullptr;
    }

private:
    std::mutex mutex_;
    Access access_;
};

}  // namespace ledger::ctld
