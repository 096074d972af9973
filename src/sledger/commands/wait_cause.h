// Sorts the reasons that Slurm gives for a pending job into the causes that sledger(1) lists.
#pragma once

#include <string_view>

#include "sledger/client/slurm.h"

namespace ledger::sledger {

struct WaitCause {
    std::string_view code;
    std::string_view text;  // It follows "Job 7".
};

WaitCause wait_cause_of(const Job& job);

}  // namespace ledger::sledger
