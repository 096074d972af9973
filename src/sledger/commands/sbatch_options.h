// Turns the options of sbatch into the request that the plugin would see.
#pragma once

#include "sledger/client/snapshot.h"

namespace ledger::sledger {

// One for each partition that the options name. Throws Misuse for an option that is wrong, or
// whose effect on placement is not modelled.
std::vector<snapshot::PendingJob> imagine_job(const LoadedSnapshot& loaded,
                                              const std::vector<std::string>& words);

}  // namespace ledger::sledger
