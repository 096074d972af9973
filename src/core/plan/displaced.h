// Estimates which preemptable jobs must go for a job to get its quota on a node.
#pragma once

#include <map>

#include "core/select/evaluator.h"

namespace ledger {

constexpr uint64_t kCostOfJob = uint64_t{1} << 36;

// What it costs to preempt each job.
class VictimCosts {
public:
    explicit VictimCosts(const Ledger& ledger) : ledger_(ledger) {}

    uint64_t of(Slot slot) const { return costs_ ? (*costs_)[slot] : kCostOfJob; }
    // From the first call on, a job that was never set costs nothing.
    void set(Slot slot, uint64_t cost) {
        if (!costs_) costs_.emplace(ledger_);
        (*costs_)[slot] = cost;
    }

private:
    const Ledger& ledger_;
    std::optional<BySlot<uint64_t>> costs_;
};

// The holders of the cheapest devices go first. Then the largest jobs go until the cores and the
// memory suffice, and the last to go is the cheapest job that frees the remainder.
class DisplacedJobs {
public:
    // A preemptee on one node.
    struct Job {
        uint64_t cost;  // much for the job, and a little for each of its CPUs
        const Booking* booking;
        Slot slot;
        JobFate fate;
        uint64_t cores;
        uint64_t memory;
        std::span<const GresHold> gres;
        bool in_our_partition;
    };

    // Costs that are not by node already are divided among a job's nodes.
    DisplacedJobs(NodeEvaluator& evaluator, const VictimCosts& costs, bool are_costs_by_node)
        : evaluator_(evaluator), costs_(costs), are_costs_by_node_(are_costs_by_node) {}

    // In the order in which they would go. Valid until the next call.
    std::span<const Job> on(const NodeAssignment& assignment);
    // The cost of all the preemptees in the node's block, for a job with --exclusive=topo.
    uint64_t cost_of_block(NodeIndex node);

private:
    using Amounts = std::array<uint64_t, kMaxDevicesPerKind>;

    // One of the requested GRES, on this node.
    struct Wanted {
        const Pool& pool;
        uint64_t units;  // those that the job can get once all the preemptees are gone
        uint64_t needed;
        bool from_one_unit;
    };

    // Jobs that are displaced together, as positions among those that stay so far.
    struct Bundle {
        std::vector<size_t> jobs;
        double gain_for_cost = 0;
    };

    void list_jobs(NodeIndex node);
    std::span<Job> staying() { return std::span(jobs_).subspan(displaced_); }
    void displace(Job& job) { std::swap(job, jobs_[displaced_++]); }
    void free_gres(const GresWant& want, uint64_t needed);
    bool free_cheapest_unit(const Wanted& wanted);
    Bundle holders_to_end(const Wanted& wanted, uint32_t unit, Amounts held, uint64_t before);
    uint64_t available(const Wanted& wanted, const Amounts& held) const;
    void free_cores_and_memory(const Footprint& need);

    NodeEvaluator& evaluator_;
    const VictimCosts& costs_;
    const bool are_costs_by_node_;
    NodeReading node_ = evaluator_.new_reading();
    const std::optional<PartitionId> partition_ =
        evaluator_.scope().ledger.cluster().find_partition_id(evaluator_.request().partition);
    std::vector<Job> jobs_;  // the displaced ones first
    size_t displaced_ = 0;
    std::map<uint32_t, uint64_t> block_costs_;
    std::vector<Amounts> amounts_;  // what each job that stays holds of each unit
};

}  // namespace ledger
