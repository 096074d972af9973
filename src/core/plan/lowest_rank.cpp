#include "core/plan/lowest_rank.h"

#include <set>
#include <utility>

namespace ledger {
namespace {

// Tries the lowest ranks one by one, goes on in growing strides, and then bisects the last stride.
// Each try reads only the nodes of the victims that it adds or puts back.
class RankSearch {
public:
    RankSearch(Placer& placer, VictimSet& victims)
        : placer_(placer), evaluator_(placer.evaluator()), victims_(victims) {
        for (size_t victim = 0; victim < victims.size(); ++victim) {
            if (ranks_.empty() || ranks_.back() != victims.rank_of(victim))
                ranks_.push_back(victims.rank_of(victim));
        }
        // There are either a few ranks in any order, or one for each victim in order.
        if (!std::ranges::is_sorted(ranks_)) {
            const std::set<uint64_t> distinct(ranks_.begin(), ranks_.end());
            ranks_.assign(distinct.begin(), distinct.end());
        }
    }

    LowestRank run() {
        size_t low = 0;
        size_t enough = 0;
        while (!makes_room(ranks_[enough])) {
            low = enough + 1;
            if (low == ranks_.size()) return {};
            enough = std::min(enough + (low < 4 ? 1 : 3 * low), ranks_.size() - 1);
        }
        const uint64_t spent_before = evaluator_.budget().spent();
        while (low < enough) {
            if (evaluator_.budget().is_out_for_search(spent_before) &&
                evaluator_.budget().cut_short())
                break;
            const size_t middle = low + (enough - low) / 2;
            if (makes_room(ranks_[middle])) {
                enough = middle;
            } else {
                low = middle + 1;
            }
        }
        victims_.take_up_to(best_.rank);
        return std::move(best_);
    }

private:
    bool makes_room(uint64_t rank) {
        victims_.take_up_to(rank);
        // Nodes are costly to read for a coupled demand. The last rank is read for its reason.
        if (evaluator_.demand().coupled && rank != ranks_.back() && !evaluator_.might_fit_jointly())
            return false;
        read_nodes(rank);
        std::vector<Candidate> nodes = nodes_;
        std::optional<Placement> placement = placer_.place_on(nodes);
        if (!placement) return false;
        best_ = {rank, std::move(nodes), std::move(placement)};
        return true;
    }

    void read_nodes(uint64_t rank) {
        const std::optional<uint64_t> before = std::exchange(rank_, rank);
        if (!before || evaluator_.has_exclusive_blocks()) {
            nodes_ = evaluator_.candidates();
            return;
        }
        const auto [low, high] = std::minmax(*before, rank);
        NodeSet changed(evaluator_.scope().ledger.cluster().node_count());
        for (size_t victim = 0; victim < victims_.size(); ++victim) {
            if (victims_.rank_of(victim) <= low || victims_.rank_of(victim) > high) continue;
            for (const VictimSet::Job job : victims_.jobs_of(victim)) {
                for (const Holding& held : job.booking->record.allocation.holdings())
                    changed.set(held.node);
            }
        }
        std::erase_if(nodes_, [&](const Candidate& node) { return changed.test(node.node); });
        const ptrdiff_t kept = std::ssize(nodes_);
        changed.for_each([&](NodeIndex node) {
            if (!evaluator_.scope().nodes.test(node) ||
                evaluator_.earliest_fit(node) > victims_.view().time)
                return;
            const NodeCapacity capacity = evaluator_.capacity(node);
            if (capacity.is_usable()) nodes_.push_back(evaluator_.candidate(node, capacity));
        });
        std::ranges::inplace_merge(nodes_, nodes_.begin() + kept, {}, &Candidate::node);
    }

    Placer& placer_;
    NodeEvaluator& evaluator_;
    VictimSet& victims_;
    std::vector<uint64_t> ranks_;
    std::optional<uint64_t> rank_;  // the one that `nodes_` is of
    std::vector<Candidate> nodes_;
    LowestRank best_;
};

}  // namespace

LowestRank find_lowest_rank(Placer& placer, VictimSet& victims) {
    return RankSearch(placer, victims).run();
}

}  // namespace ledger
