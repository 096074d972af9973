// All that `why` and `try` have to say about one request in one partition.
#pragma once

#include "sledger/client/snapshot.h"
#include "snapshot/reason_text.h"

namespace ledger::sledger {

class WaitReport {
public:
    WaitReport(const LoadedSnapshot& loaded, snapshot::PendingJob job);

    [[nodiscard]] bool fits_now() const { return verdict_.diagnosis.fits_now; }
    [[nodiscard]] const snapshot::PendingJob& job() const { return job_; }
    [[nodiscard]] std::string summary() const { return one_line(reasons_); }
    // Whether the work budget limited this report, or a decision of the plugin about the job.
    [[nodiscard]] bool is_cut_short() const { return job_.is_cut_short; }
    // Where it would run now.
    void print_allocation() const;
    // Why it does not, when it will, and what would help.
    void print_obstacles() const;
    [[nodiscard]] Json json() const;

private:
    // An option of sbatch to put in place of the job's own.
    struct Advice {
        std::string option;
        std::string instead_of;
    };

    void look_ahead(const Scope& scope);
    void advise(const Scope& scope);
    [[nodiscard]] std::string start_text() const;
    [[nodiscard]] std::string advice_text() const;

    const LoadedSnapshot& loaded_;
    snapshot::PendingJob job_;
    snapshot::Verdict verdict_;
    std::vector<snapshot::Reason> reasons_;
    std::optional<Time> start_;
    bool fits_when_idle_ = true;
    Allocation allocation_;  // at the start
    std::vector<Advice> advice_;
};

}  // namespace ledger::sledger
