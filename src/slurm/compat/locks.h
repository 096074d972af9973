// What the plugin's own threads need before they may look at slurmctld's records.
#pragma once

#include "slurm/compat/ctld.h"

namespace ledger::ctld {

// False while slurmctld shuts down, and on a backup that stands by or is still taking over. The
// plugin and its threads outlive a hand-back, with records that are then another controller's.
bool is_in_control();
// When this controller started, or took over.
time_t in_control_since();

// Holds these of slurmctld's locks, and the configuration's for reading.
class ControllerLock {
public:
    struct Levels {
        lock_level_t jobs = NO_LOCK;
        lock_level_t nodes = READ_LOCK;
        lock_level_t partitions = NO_LOCK;
    };

    explicit ControllerLock(Levels levels);
    ControllerLock(const ControllerLock&) = delete;
    ControllerLock& operator=(const ControllerLock&) = delete;
    ~ControllerLock();

private:
    slurmctld_lock_t levels_{};
};

}  // namespace ledger::ctld
