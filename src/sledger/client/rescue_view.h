// The jobs and nodes that sledger rescue plans with, as squeue and sinfo show them.
#pragma once

#include "sledger/rescue_plan.h"

namespace ledger::sledger {

// The jobs that have been CONFIGURING for at least this long, highest priority first.
std::vector<ConfiguringJob> look_at_waiting_jobs(uint32_t seconds);

// All nodes, or only those named.
std::vector<RescueNode> look_at_nodes(const Names& only = {});

}  // namespace ledger::sledger
