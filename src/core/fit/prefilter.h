// Rules out most nodes from the ledger's counters alone. It never rules out a node that fits.
#pragma once

#include "core/ledger/view.h"

namespace ledger {

// What any node must have free to be of use to a job.
struct Needs {
    uint32_t cores = 0;
    uint32_t depth = 0;   // the most running jobs that those cores may have; below kCountedDepths
    uint32_t memory = 0;  // MiB
    uint32_t gpus = 0;
    uint32_t most_running_jobs = kUnlimited;
};

// The nodes among `nodes` that meet the needs now.
NodeSet prefilter(const Ledger& ledger, const Needs& needs, const NodeSet& nodes);

// When the node can first meet the needs: kAlways if it does now, and kNever if it never will.
Time earliest_fit(const Ledger& ledger, const Needs& needs, NodeIndex node,
                  const PreempteeSet* preemptees);

// Whether some `count` of the nodes can have the needed cores and GPUs between them in this view.
bool meet_jointly(const Ledger& ledger, const Needs& needs, const NodeSet& nodes, uint32_t count,
                  const View& view);
// The earliest time, not before the view's, at which they can; kNever if they never will.
Time earliest_joint_fit(const Ledger& ledger, const Needs& needs, const NodeSet& nodes,
                        uint32_t count, const View& view);

}  // namespace ledger
