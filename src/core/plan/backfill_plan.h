// The times for which nodes are promised to jobs that still wait.
#pragma once

#include "core/model/bits.h"

namespace ledger {

// From `start` up to, but not including, `end`.
struct Period {
    Time start;
    Time end;
};

class BackfillPlan {
public:
    BackfillPlan() = default;
    explicit BackfillPlan(size_t node_count) : promised_(node_count), periods_(node_count) {}

    // A node keeps the promises that it has, so one that would clash is left out there.
    void promise(std::span<const NodeIndex> nodes, Period period);

    // The end of the node's last promise that is over by `time`; kAlways if there is none.
    Time promised_until(NodeIndex node, Time time) const;
    // Moves `wanted` to the first time at which none of the nodes is promised, and returns that
    // start. If it takes very many moves, the result is only a time before which there is none.
    Time first_opening(const NodeSet& nodes, Period wanted) const;

private:
    NodeSet promised_;
    std::vector<std::vector<Period>> periods_;  // by node, in order of time
};

}  // namespace ledger
