#include "slurm/compat/locks.h"

#include <algorithm>

// When this controller took charge, or 0. No header declares it.
extern "C" time_t control_time;

// Clients load this code too, and only slurmctld has these.
#pragma weak control_time
#pragma weak lock_slurmctld
#pragma weak slurmctld_config
#pragma weak slurmctld_primary
#pragma weak unlock_slurmctld

namespace ledger::ctld {

bool is_in_control() {
    return slurmctld_config.shutdown_time == 0 && (slurmctld_primary || control_time != 0);
}

time_t in_control_since() { return std::max(slurmctld_config.boot_time, control_time); }

ControllerLock::ControllerLock(Levels levels) {
    levels_.conf = READ_LOCK;
    levels_.job = levels.jobs;
    levels_.node = levels.nodes;
    levels_.part = levels.partitions;
    lock_slurmctld(levels_);
}

ControllerLock::~ControllerLock() { unlock_slurmctld(levels_); }

}  // namespace ledger::ctld
