// Licences, which the select plugin tests from 23.02 on.
#include <algorithm>

#include "slurm/compat/wrappers.h"

#if SLURM_HAS_LICENSES_IN_SELECT
extern "C" bool preempt_for_licenses;
#pragma weak license_job_return_to_list
#pragma weak license_job_test_with_list
#pragma weak preempt_for_licenses
#if SLURM_HAS_PRIVATE_LICENSES
#pragma weak cluster_license_copy
#pragma weak license_list_overlap_non_hres
#else
#pragma weak cluster_license_list
#pragma weak license_copy
#pragma weak license_list_overlap
#endif
#endif

namespace ledger::compat {

#if SLURM_HAS_LICENSES_IN_SELECT
namespace {

// A copy of the cluster's licences, in which jobs can be ended on trial.
class LicensesCopy {
public:
#if SLURM_HAS_PRIVATE_LICENSES
    LicensesCopy() : licenses_(cluster_license_copy()) {}
    void take_back(job_record_t& job) { license_job_return_to_list(&job, licenses_, false, true); }
#else
    LicensesCopy() : licenses_(license_copy(cluster_license_list)) {}
    void take_back(job_record_t& job) { license_job_return_to_list(&job, licenses_); }
#endif
    LicensesCopy(const LicensesCopy&) = delete;
    LicensesCopy& operator=(const LicensesCopy&) = delete;
    ~LicensesCopy() { FREE_NULL_LIST(licenses_); }

    int test(job_record_t& job, time_t start) {
        if (licenses_ == nullptr) return SLURM_SUCCESS;
#if SLURM_HAS_LICENSES_TO_PREEMPT
        return license_job_test_with_list(&job, start, true, licenses_, false);
#else
        return license_job_test_with_list(&job, start, true, licenses_);
#endif
    }

private:
    SlurmList* licenses_;
};

}  // namespace

Licenses test_licenses(job_record_t& job, time_t start) {
    if (job.license_list == nullptr) return Licenses::kFree;
    const int outcome = LicensesCopy().test(job, start);
    if (outcome == SLURM_SUCCESS) return Licenses::kFree;
    return outcome == EAGAIN ? Licenses::kBusy : Licenses::kNever;
}

int holders_needed(job_record_t& job, time_t start, std::span<job_record_t* const> holders) {
    LicensesCopy licenses;
    const auto last = std::find_if(holders.begin(), holders.end(), [&](job_record_t* holder) {
        licenses.take_back(*holder);
        return licenses.test(job, start) == SLURM_SUCCESS;
    });
    return last == holders.end() ? -1 : static_cast<int>(last - holders.begin()) + 1;
}

bool shares_licenses(const job_record_t& a, const job_record_t& b) {
#if SLURM_HAS_PRIVATE_LICENSES
    // For hierarchical resources slurmctld narrows the nodes itself.
    return license_list_overlap_non_hres(a.license_list, b.license_list);
#else
    return license_list_overlap(a.license_list, b.license_list);
#endif
}

bool may_reclaim_licenses([[maybe_unused]] const job_record_t& job) {
#if SLURM_HAS_ALTERNATIVE_LICENSES
    // A job that would take any one of several licences preempts for none.
    if (std::ranges::any_of(ctld::items_of<licenses_t>(job.license_list), &licenses_t::op_or))
        return false;
#endif
    return has_preempt_option("reclaim_licenses");
}

int licenses_busy_code() { return ESLURM_LICENSES_UNAVAILABLE; }

void allow_preemption_for_licenses(bool allowed) {
    if (&preempt_for_licenses != nullptr) preempt_for_licenses = allowed;
}
#else
Licenses test_licenses(job_record_t&, time_t) { return Licenses::kFree; }
int holders_needed(job_record_t&, time_t, std::span<job_record_t* const>) { return -1; }
bool shares_licenses(const job_record_t&, const job_record_t&) { return false; }
bool may_reclaim_licenses(const job_record_t&) { return false; }
int licenses_busy_code() { return SLURM_ERROR; }
void allow_preemption_for_licenses(bool) {}
#endif

}  // namespace ledger::compat
