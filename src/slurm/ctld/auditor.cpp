#include "slurm/ctld/auditor.h"

#include <utility>

#include "slurm/compat/locks.h"

namespace ledger::ctld {
namespace {

constexpr std::chrono::seconds kBetweenAudits{30};

bool needs_repair(SyncLink& link) {
    const ControllerLock lock({.jobs = READ_LOCK, .partitions = READ_LOCK});
    bool sound = true;
    if (is_in_control())
        link.use([&](LedgerSync& ledger_sync, auto&) { sound = ledger_sync.is_sound(); });
    return !sound;
}

void repair(SyncLink& link) {
    const ControllerLock lock({.jobs = WRITE_LOCK, .nodes = WRITE_LOCK, .partitions = READ_LOCK});
    if (is_in_control()) link.use([](LedgerSync& ledger_sync, auto&) { ledger_sync.audit(); });
}

}  // namespace

Auditor::Auditor(std::shared_ptr<SyncLink> ledger_sync)
    : ledger_sync_(std::move(ledger_sync)), timer_("ledger_audit", [](const std::string& problem) {
          log_error("ledger fault: " + problem);
      }) {}

void Auditor::start() {
    // The ledger has only just been built, so the first audit is skipped.
    timer_.repeat("audit", kBetweenAudits, [ledger_sync = ledger_sync_, fresh = true]() mutable {
        if (!std::exchange(fresh, false) && is_in_control() && needs_repair(*ledger_sync))
            repair(*ledger_sync);
        return std::string();
    });
}

}  // namespace ledger::ctld
