// The Slurm that the plugin was built for, and the one that has loaded it.
#pragma once

#include <cstdint>

namespace ledger::node {

// Slurm refuses a plugin of another version, but names only the plugin's. This logs both.
void report_wrong_slurm(uint32_t own_version);

}  // namespace ledger::node
