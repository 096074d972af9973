// What the node's configuration means for the device plugin.
#pragma once

#include "slurm/stepd/compat.h"

namespace ledger::stepd {

bool uses_cgroup_v1(const Settings& settings);

// Throws, naming the setting, unless task/cgroup makes the cgroups that the plugin builds on.
void require_stacking(const Settings& settings);

// In slurmd. Throws if no step could be launched with this configuration.
void start_slurmd();

}  // namespace ledger::stepd
