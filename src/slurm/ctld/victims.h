// The jobs that slurmctld offers for preemption, as the core's victims.
#pragma once

#include "core/plan/preempt.h"
#include "slurm/compat/wrappers.h"

namespace ledger::ctld {

class PreemptionCandidates {
public:
    PreemptionCandidates(compat::SlurmList* offered, const Ledger& ledger);

    std::span<const Victim> victims() const { return victims_; }
    bool empty() const { return victims_.empty(); }
    bool any_ends(std::span<const size_t> chosen) const;
    // The fewest, in slurmctld's order, whose end frees the job's licences; none if that fails.
    std::vector<size_t> license_holders(job_record_t& job, time_t start) const;
    // Fills the list that slurmctld preempts from.
    void list(std::span<const size_t> chosen, compat::SlurmList** into) const;

private:
    std::vector<Victim> victims_;
    std::vector<job_record_t*> jobs_;
};

// When enough running jobs will have ended to free the job's licences; kNever if they won't.
Time licenses_free_from(job_record_t& job, time_t now, time_t start);

}  // namespace ledger::ctld
