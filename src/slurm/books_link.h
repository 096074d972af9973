// How the plugin's own threads reach the books, which they can outlive.
#pragma once

#include <functional>
#include <mutex>

#include "slurm/books.h"
#include "slurm/health_watch.h"

namespace ledger::ctld {

class BooksLink {
public:
    using Step = std::function<void(Books&, const HealthWatch&)>;
    // Runs a step under the lock that guards the books.
    using Access = std::function<void(const Step&)>;

    explicit BooksLink(Access access) : access_(std::move(access)) {}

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
