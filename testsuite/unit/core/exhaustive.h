// Brute force over nodes, cores and devices, with the checker as the only judge.
#pragma once

#include "unit/core/checker.h"

namespace ledger::test {

// The nodes of some allocation that the checker accepts; none if there is no such allocation.
std::vector<NodeIndex> find_by_brute_force(const World& world, const Request& request,
                                           const Moment& moment);

// Empty if each task has its GPUs beside its own cores, on every node that allows it at that
// charge.
std::string check_gpu_locality(const World& world, const Request& request,
                               const Allocation& allocation, const Moment& moment = {});

// Adds the limit on a job's blocks: those of the nodes that it asks for, or else of the fewest that
// could hold it on the idle cluster.
Moment with_block_limit(const World& world, const Request& request, Moment moment);

}  // namespace ledger::test
