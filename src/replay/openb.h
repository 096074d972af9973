// Alibaba's openb trace has a list of nodes in place of a slurm.conf.
#pragma once

#include "config/site.h"
#include "replay/table.h"

namespace ledger::replay {

config::Site read_openb_nodes(const TextFile& file);

}  // namespace ledger::replay
