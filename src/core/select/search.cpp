// The complete search behind the greedy choice, for demands whose dimensions interact.
#include <unordered_set>

#include "core/select/distribute.h"

namespace ledger {
namespace {

// Reading a large cluster can spend the whole work budget, and a small job may still need a search.
constexpr uint64_t kLastSteps = 500;

uint64_t steps_to_prepare(size_t nodes) { return nodes / 8; }

// It keeps its own stack, because slurmctld's threads have small ones.
class Search {
public:
    Search(NodeEvaluator& evaluator, std::span<Candidate* const> nodes, uint64_t& budget)
        : evaluator_(evaluator),
          demand_(evaluator.demand()),
          nodes_(nodes.begin(), nodes.end()),
          budget_(budget),
          sum_from_(nodes.size() + 1),
          max_from_(nodes.size() + 1) {
        std::stable_partition(nodes_.begin(), nodes_.end(), [](auto* c) { return c->required; });
        for (size_t i = nodes_.size(); i-- > 0;) {
            for (size_t d = 0; d < demand_.dimensions; ++d) {
                sum_from_[i][d] = sum_from_[i + 1][d] + nodes_[i]->most[d];
                max_from_[i][d] = std::max(max_from_[i + 1][d], nodes_[i]->most[d]);
            }
        }
    }

    Assignments run() {
        State state{0, 0, demand_.total};
        while (!is_complete(state)) {
            if (is_worth_trying(state)) path_.push_back(first_step(state));
            if (!advance(state)) return std::nullopt;
        }
        std::vector<NodeAssignment> assignments;
        for (const Step& step : path_) {
            if (!step.skipped) assignments.push_back({nodes_[step.from.next]->node, step.quota});
        }
        return assignments;
    }

private:
    struct State {
        size_t next;
        uint32_t nodes;
        NodeQuota left;
    };

    // One node's quotas are tried from `high` down to `low`, and then the node is left out.
    struct Step {
        State from;
        NodeQuota low{};
        NodeQuota high{};
        NodeQuota quota{};
        bool started = false;
        bool exhausted = false;
        bool skipped = false;
    };

    bool is_complete(const State& state) const {
        return state.left == NodeQuota{} && state.nodes >= demand_.min_nodes &&
               state.next >= demand_.required_nodes;
    }

    bool is_worth_trying(const State& state) {
        if (state.next == nodes_.size() || state.nodes >= demand_.max_nodes) return false;
        if (state.nodes + (nodes_.size() - state.next) < demand_.min_nodes) return false;
        uint64_t key = state.next << 24 ^ state.nodes;
        for (size_t d = 0; d < demand_.dimensions; ++d) {
            if (state.left[d] > most_from(state.next, state.nodes, d)) return false;
            key = (key ^ key >> 29) * 0x9e3779b97f4a7c15 + state.left[d];
        }
        return visited_.insert(key).second;
    }

    uint64_t most_from(size_t next, uint32_t nodes, size_t d) const {
        return std::min(sum_from_[next][d], mul_sat(max_from_[next][d], demand_.max_nodes - nodes));
    }

    Step first_step(const State& state) const {
        const Candidate& node = *nodes_[state.next];
        const NodeQuota least = demand_.least_on(evaluator_.request(), node.node);
        const uint64_t nodes_to_come = sub_sat(demand_.min_nodes, state.nodes + 1);
        Step step{.from = state};
        for (size_t d = 0; d < demand_.dimensions; ++d) {
            uint64_t spare = sub_sat(state.left[d], nodes_to_come * demand_.least[d]);
            if (d == kTasks && !demand_.exact_tasks) spare = std::max(spare, least[d]);
            step.high[d] = std::min(node.most[d], spare);
            step.low[d] = std::max(
                least[d], sub_sat(state.left[d], most_from(state.next + 1, state.nodes + 1, d)));
            step.exhausted |= step.low[d] > step.high[d];
        }
        return step;
    }

    bool next_quota(Step& step) const {
        if (!step.started) {
            step.started = true;
            step.quota = step.high;
            return !step.exhausted;
        }
        for (size_t d = 0; d < demand_.dimensions && !step.exhausted; ++d) {
            if (step.quota[d] > step.low[d]) {
                --step.quota[d];
                return true;
            }
            step.quota[d] = step.high[d];
        }
        step.exhausted = true;
        return false;
    }

    // Moves to the next untried choice at the deepest node that has one.
    bool advance(State& state) {
        for (; !path_.empty() && budget_ > 0; --budget_) {
            if (evaluator_.budget().is_spent()) budget_ = std::min(budget_, kLastSteps);
            Step& step = path_.back();
            const Candidate& node = *nodes_[step.from.next];
            state = step.from;
            ++state.next;
            if (next_quota(step)) {
                if (!evaluator_.footprint({node.node, step.quota})) continue;
                ++state.nodes;
                for (size_t d = 0; d < demand_.dimensions; ++d) {
                    state.left[d] = sub_sat(state.left[d], step.quota[d]);
                }
            } else if (!step.skipped && !node.required) {
                step.skipped = true;
            } else {
                path_.pop_back();
                continue;
            }
            --budget_;
            return true;
        }
        return false;
    }

    NodeEvaluator& evaluator_;
    const Demand& demand_;
    Choice nodes_;
    uint64_t& budget_;
    std::vector<NodeQuota> sum_from_;
    std::vector<NodeQuota> max_from_;
    std::vector<Step> path_;
    std::unordered_set<uint64_t> visited_;
};

}  // namespace

uint64_t least_search_budget(size_t nodes) { return steps_to_prepare(nodes) + kLastSteps; }

Assignments search(NodeEvaluator& evaluator, std::span<Candidate* const> nodes, uint64_t& budget) {
    if (budget == 0) return std::nullopt;
    budget = sub_sat(budget, steps_to_prepare(nodes.size()));
    return Search(evaluator, nodes, budget).run();
}

}  // namespace ledger
