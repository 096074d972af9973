// Decides which nodes a job gets, and how much of each. It changes nothing in the ledger.
#pragma once

#include "core/select/chooser.h"

namespace ledger {

struct Placement {
    std::vector<NodeAssignment> assignments;  // sorted by node index
    View view;                                // the view in which it fits
};

// What a placement adds up to.
struct Charge {
    uint64_t cpus = 0;
    std::vector<uint64_t> gres;  // for each entry of Request::gres
};

// One decision about one request. The scope and the request must outlive it.
class Placer {
public:
    Placer(const Scope& scope, const Request& request)
        : evaluator_(scope, request), chooser_(evaluator_) {}

    // Shares cores with as few other jobs as it can, whatever the view's overlap.
    std::optional<Placement> place(View view);
    // Places at exactly the view's overlap.
    std::optional<Placement> place_as_viewed(const View& view);
    // Places the job on one node in the present view, if that is quick to do; see one_node.h.
    std::optional<Placement> place_on_one_node();
    std::optional<Placement> place_on(std::span<Candidate> candidates);

    Charge charge_of(const Placement& placement);
    // Why the last placement failed.
    PlacementFailure failure() const;
    WorkBudget& budget() { return evaluator_.budget(); }
    NodeEvaluator& evaluator() { return evaluator_; }
    NodeChooser& chooser() { return chooser_; }

private:
    NodeEvaluator evaluator_;
    NodeChooser chooser_;
};

}  // namespace ledger
