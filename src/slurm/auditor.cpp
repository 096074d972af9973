#include "slurm/auditor.h"

#include <utility>

#include "slurm/control.h"

namespace ledger::ctld {
namespace {

constexpr std::chrono::seconds kBetweenAudits{30};

bool needs_repair(BooksLink& link) {
    const ControllerLock lock({.jobs = READ_LOCK, .partitions = READ_LOCK});
    bool sound = true;
    if (is_in_control()) link.use([&](Books& books, auto&) { sound = books.is_sound(); });
    return !sound;
}

void repair(BooksLink& link) {
    const ControllerLock lock({.jobs = WRITE_LOCK, .nodes = WRITE_LOCK, .partitions = READ_LOCK});
    if (is_in_control()) link.use([](Books& books, auto&) { books.audit(); });
}

}  // namespace

Auditor::Auditor(std::shared_ptr<BooksLink> books)
    : books_(std::move(books)), timer_("ledger_audit", [](const std::string& problem) {
          log_error("ledger fault: " + problem);
      }) {}

void Auditor::start() {
    // The books have only just been built, so the first turn is skipped.
    timer_.repeat("audit", kBetweenAudits, [books = books_, fresh = true]() mutable {
        if (!std::exchange(fresh, false) && is_in_control() && needs_repair(*books)) repair(*books);
        return std::string();
    });
}

}  // namespace ledger::ctld
