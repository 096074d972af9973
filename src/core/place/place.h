// Decides where a job goes, in counts. It changes nothing.
#pragma once

#include "core/place/pick.h"

namespace ledger {

struct Placement {
    std::vector<Seat> seats;  // in order of node
    View view;                // the one that it fits in
};

// One decision about one request. The scope and the request must outlive it.
class Placer {
public:
    Placer(const Scope& scope, const Request& request)
        : survey_(scope, request), picker_(survey_) {}

    // Shares cores with as few other jobs as it can, whatever the view's overlap.
    std::optional<Placement> place(View view);
    // Places at exactly the view's overlap.
    std::optional<Placement> place_as_viewed(const View& view);
    std::optional<Placement> place_on(std::span<Candidate> candidates);

    uint64_t cpus_of(const Placement& placement);
    // Why the last placement failed.
    Failure failure() const;
    Survey& survey() { return survey_; }

private:
    Survey survey_;
    Picker picker_;
};

// The request once for each node count that it allows, best first; itself if it allows a range.
std::vector<Request> variants_of(const Request& request);

// Hands `done` a placer for each variant until it returns true. The variants share one allowance,
// and once that is spent only the last is still tried.
template <typename Done>
bool try_variants(const Scope& scope, std::span<const Request> variants, Done done) {
    for (uint64_t effort = 0; !variants.empty();) {
        Placer placer(scope, variants.front());
        placer.survey().spend(effort);
        if (done(placer)) return true;
        effort = placer.survey().effort();
        variants = variants.subspan(1);
        if (placer.survey().is_spent() && !variants.empty()) variants = variants.last(1);
    }
    return false;
}

}  // namespace ledger
