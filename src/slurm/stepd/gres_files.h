// The files of a GRES that has no plugin of its own, such as Name=fpga.
#pragma once

#include <vector>

#include "devices/inventory.h"

namespace ledger::stepd {

// Adds those that Slurm left out of `devices`. `allocation` is a job's or a step's GRES list.
void add_pluginless_devices(void* allocation, bool is_job, std::vector<devices::Device>& devices);

}  // namespace ledger::stepd
