// Lists the ways in which each node can serve a preemptor, by trying every set of its jobs.
#pragma once

#include "unit/scale/contest.h"

namespace ledger::test {

// Nodes whose options are equal can stand in for each other.
struct Option {
    uint64_t amount = 0;  // the most of the job's total that the node can then take; 1 if no total
    uint32_t own_victims = 0;           // the weight of the jobs that must end and run here alone
    std::vector<JobId> wide_victims{};  // the jobs that must end and run on other nodes too

    auto operator<=>(const Option&) const = default;
};

struct NodeOptions {
    NodeIndex node = 0;
    std::vector<Option> options{};
    std::vector<std::vector<JobId>> victims{};  // for each option, all of them
};

// A victim counts for as many as 256 of the next lower rank.
uint32_t weight_of(const Contest& contest, JobId victim);

// The request's total of tasks or of GPUs; 0 if it has none.
uint64_t total_asked(const Request& request);

// Only victims of at most this rank are taken. An option is left out if another is no worse in any
// way, and so is a node that has none.
std::vector<NodeOptions> options_by_node(const Contest& contest, uint64_t highest_rank);

}  // namespace ledger::test
