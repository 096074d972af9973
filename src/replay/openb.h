// Alibaba's openb trace has a list of nodes in place of a slurm.conf.
#pragma once

#include "conf/cluster_conf.h"
#include "replay/table.h"

namespace ledger::replay {

conf::ClusterConf read_openb_nodes(const TextFile& file);

}  // namespace ledger::replay
