// The configuration and the stored state, as subcommands need them. These throw CommandError.
#pragma once

#include <string>
#include <vector>

#include "conf/cluster_conf.h"
#include "conf/options.h"
#include "health/records.h"
#include "sledger/command.h"

namespace ledger::sledger {

struct Setup {
    conf::ClusterConf site;
    Options options;
    std::string state_directory;
};

Options load_ledger_conf(const Context& context);
// Mistakes within slurm.conf are left in site.errors.
Setup load_setup(const Context& context);

// Without what has been cleared.
health::Records load_health(const Setup& setup);

// Expands host ranges. Each name must be in slurm.conf or have a record.
std::vector<std::string> named_nodes(const std::vector<std::string>& ranges, const Setup& setup,
                                     const health::Records& records);
// All that have a record.
std::vector<std::string> recorded_nodes(const health::Records& records);

}  // namespace ledger::sledger
