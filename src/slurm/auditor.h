// Compares the books with slurmctld's jobs twice a minute, from a thread of its own, so that no
// decision pays for it and an idle controller is checked too.
#pragma once

#include "slurm/books_link.h"
#include "store/worker.h"

namespace ledger::ctld {

class Auditor {
public:
    explicit Auditor(std::shared_ptr<BooksLink> books);

    // May be repeated.
    void start();

private:
    std::shared_ptr<BooksLink> books_;
    // Not the publisher's thread, which a hanging disk can hold up.
    store::Worker timer_;
};

}  // namespace ledger::ctld
