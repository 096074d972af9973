// Answers the core's questions about nodes from slurmctld's records, for the length of one call.
#pragma once

#include "core/plan/backfill_plan.h"
#include "core/select/scope.h"
#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

// How little each node is trusted, from 0 to 3, and the nodes that have failed this very job.
struct NodeSuspicion {
    std::span<const uint8_t> by_node{};
    std::span<const size_t> failed_this_job{};
};

class SlurmNodeContext final : public NodeContext {
public:
    // Only backfill's tests have a BackfillPlan.
    SlurmNodeContext(const compat::JobTest& test, const NodeSuspicion& suspicion,
                     const Ledger& ledger, const BackfillPlan* backfill_plan);

    uint64_t precedence(NodeIndex node) const override;
    uint64_t least_precedence() const override;
    Time planned_until(NodeIndex node, Time time) const override;
    bool withhold(NodeIndex node, const View& view, AvailableResources& avail) const override;

private:
    bool withhold_gres(NodeIndex node, AvailableResources& avail) const;
    bool withhold_exempt_cores(NodeIndex node, const View& view, AvailableResources& avail) const;

    const compat::JobTest& test_;
    const NodeSuspicion& suspicion_;
    const Ledger& ledger_;
    const BackfillPlan* backfill_plan_;
    std::vector<gres_state_t*> excluded_;
    std::vector<gres_state_t*> included_;
    bool involves_gres_;
    bool heeds_exemptions_;
    mutable std::vector<GresHold> holds_;
};

}  // namespace ledger::ctld
