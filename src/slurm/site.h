// Answers the core's questions about nodes from slurmctld's records, for the length of one call.
#pragma once

#include "core/place/scope.h"
#include "core/plan/calendar.h"
#include "slurm/handles.h"

namespace ledger::ctld {

// How little each node is trusted, from 0 to 3, and the nodes that have failed this very job.
struct Distrust {
    std::span<const uint8_t> by_node{};
    std::vector<size_t> failed_this_job{};
};

class SlurmSite final : public Site {
public:
    // Only backfill's tests have a calendar.
    SlurmSite(const compat::JobTest& test, const Distrust& distrust, const Ledger& ledger,
              const Calendar* calendar);

    uint64_t precedence(NodeIndex node) const override;
    Time promised_until(NodeIndex node, Time time) const override;
    bool withhold(NodeIndex node, const View& view, Vacancy& vacancy) const override;

private:
    bool withhold_gres(NodeIndex node, Vacancy& vacancy) const;
    bool withhold_exempt_cores(NodeIndex node, const View& view, Vacancy& vacancy) const;

    const compat::JobTest& test_;
    const Distrust& distrust_;
    const Ledger& ledger_;
    const Calendar* calendar_;
    std::vector<gres_state_t*> excluded_;
    std::vector<gres_state_t*> included_;
    bool involves_gres_;
    bool heeds_exemptions_;
    mutable std::vector<GresHold> holds_;
};

}  // namespace ledger::ctld
