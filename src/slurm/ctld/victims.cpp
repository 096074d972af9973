#include "slurm/ctld/victims.h"

#include "slurm/ctld/read_record.h"

namespace ledger::ctld {

PreemptionCandidates::PreemptionCandidates(compat::SlurmList* offered, const Ledger& ledger) {
    if (offered == nullptr) return;
    const bool by_qos = mentions(slurm_conf.preempt_type, "qos");
    const bool in_order =
        compat::has_preempt_option("youngest_first") || compat::has_preempt_option("strict_order");
    const auto jobs = items_of<job_record_t>(offered);
    victims_.reserve(jobs.size());
    jobs_.reserve(jobs.size());
    for (job_record_t* job : jobs) {
        const Record* record = ledger.find(JobId{job->job_id});
        if (record == nullptr) continue;
        const uint16_t mode = slurm_job_preempt_mode(job);
        const bool ends = mode == PREEMPT_MODE_CANCEL || mode == PREEMPT_MODE_REQUEUE;
        // Between partitions, suspension follows from the tiers and needs no victims.
        if (!ends && !(by_qos && mode == PREEMPT_MODE_SUSPEND)) continue;
        Victim victim{{record->id}, ends ? JobFate::kGone : JobFate::kSuspended};
        for_each_in<job_record_t>(job->het_job_list, [&](const job_record_t& component) {
            if (&component != job) victim.jobs.push_back(JobId{component.job_id});
        });
        const uint64_t priority = by_qos ? (job->qos_ptr != nullptr ? job->qos_ptr->priority : 0)
                                         : ledger.cluster().find_partition(record->partition)->tier;
        // A job in its grace time is being preempted already, so it is the first victim.
        const bool in_grace_time = ends && job->preempt_time != 0;
        victim.rank = in_grace_time ? 0 : 1 + (in_order ? victims_.size() : priority);
        victim.priority = in_grace_time ? 0 : 1 + priority;
        victims_.push_back(std::move(victim));
        jobs_.push_back(job);
    }
}

bool PreemptionCandidates::any_ends(std::span<const size_t> chosen) const {
    return std::any_of(chosen.begin(), chosen.end(),
                       [&](size_t victim) { return victims_[victim].fate == JobFate::kGone; });
}

std::vector<size_t> PreemptionCandidates::license_holders(job_record_t& job, time_t start) const {
    std::vector<size_t> positions;
    std::vector<job_record_t*> holders;
    for (size_t i = 0; i < jobs_.size(); ++i) {
        if (victims_[i].fate != JobFate::kGone || !compat::shares_licenses(job, *jobs_[i]))
            continue;
        positions.push_back(i);
        holders.push_back(jobs_[i]);
    }
    positions.resize(std::max(0, compat::holders_needed(job, start, holders)));
    return positions;
}

void PreemptionCandidates::list(std::span<const size_t> chosen, compat::SlurmList** into) const {
    if (into == nullptr || chosen.empty()) return;
    if (*into == nullptr) *into = list_create(nullptr);
    for (const size_t victim : chosen) list_append(*into, jobs_[victim]);
}

Time licenses_free_from(job_record_t& job, time_t now, time_t start) {
    std::vector<job_record_t*> holders = items_of<job_record_t>(job_list);
    std::erase_if(holders, [&](auto* other) {
        return !holds_resources(*other) || !compat::shares_licenses(job, *other);
    });
    std::sort(holders.begin(), holders.end(),
              [&](auto* a, auto* b) { return expected_end(*a, now) < expected_end(*b, now); });
    const int needed = compat::holders_needed(job, start, holders);
    return needed <= 0 ? kNever : expected_end(*holders[needed - 1], now);
}

}  // namespace ledger::ctld
