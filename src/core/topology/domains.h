// Steps that the topologies with switches or blocks have in common.
#pragma once

#include "core/select/chooser.h"

namespace ledger {

// The candidates of one leaf switch or one block.
struct Group {
    Supply supply;
    Choice members;
    uint64_t cost_of_victims = 0;
};

// Those of the nodes that lie in the domain. Both lists are sorted by index.
Choice within(NodeChooser& chooser, uint32_t domain, const Choice& nodes);
// Sorts the nodes into the domains of one level.
std::vector<Group> groups_at(NodeChooser& chooser, uint32_t level, const Choice& nodes);
std::vector<Choice> members_at(NodeChooser& chooser, uint32_t level, const Choice& nodes);
// The domains whose nodes add up to the job. The best comes first: it has all the nodes that are
// wanted, lies lowest in the network, costs the fewest victims, and is the tightest fit.
std::vector<uint32_t> domains_that_cover(NodeChooser& chooser, const Choice& nodes);
// Adds groups until their nodes will do: the smallest that completes the job, or else the largest.
Assignments pick_groups(NodeChooser& chooser, std::vector<Group> groups, uint32_t most_groups);

}  // namespace ledger
