// Decides which jobs that wait for a boot could run on nodes that are free now.
//
// It works with any select plugin, so it has no snapshot and knows only how much each node has
// free. The answer is an estimate, and slurmctld makes the real choice.
#pragma once

#include "request/constraint.h"
#include "sledger/client/slurm.h"

namespace ledger::sledger {

struct RescueNode {
    std::string name;
    Names partitions;
    Names features;
    uint64_t weight = 1;
    bool powered_down = false;  // Powered down, or on its way up or down.
    bool usable = false;        // Powered up, and not down, drained, reserved or planned for a job.
    bool idle = false;
    Amounts free;
    bool cloud = false;
};

struct ConfiguringJob {
    uint32_t id = 0;
    std::string partition;
    Names nodes;
    Names excluded;
    std::optional<request::Constraint> constraint;  // Nothing if it is too complex.
    bool exclusive = false;
    Amounts per_node;
    std::string obstacle;         // Why it must be left alone, if it must.
    bool bound_to_cloud = false;  // From a cloud node, it can only go to another.
};

struct Rescue {
    uint32_t job_id = 0;
    Names booting;
    Names free;     // Where it is expected to go. Empty if it stays.
    Names exclude;  // Its new ExcNodeList.
    std::string why_not;
};

// One entry for each job that has a powered-down node. Earlier jobs choose first.
std::vector<Rescue> plan_rescues(const std::vector<ConfiguringJob>& jobs,
                                 std::vector<RescueNode> nodes);

// These ask slurmctld. The jobs have been CONFIGURING for at least this long, and those of the
// highest priority come first.
std::vector<ConfiguringJob> read_configuring_jobs(uint32_t seconds);
std::vector<RescueNode> read_rescue_nodes();

}  // namespace ledger::sledger
