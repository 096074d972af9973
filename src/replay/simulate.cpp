#include "replay/simulate.h"

#include <deque>
#include <queue>

#include "replay/simulated_cluster.h"

namespace ledger::replay {
namespace {

// Slurm's default bf_interval, and its default_queue_depth.
constexpr Seconds kBackfillInterval = 30;
constexpr size_t kBackfillDepth = 100;

class Simulation {
public:
    Simulation(const Workload& workload, const Rule& rule)
        : workload_(workload),
          cluster_(workload, rule),
          queues_(workload.model().partitions().size()),
          outcome_{rule.name} {}

    Outcome run(const Progress& progress) && {
        while (advance()) {
            while (!ends_.empty() && ends_.top().first <= now_) {
                cluster_.end(*ends_.top().second);
                ends_.pop();
            }
            admit_arrivals();
            schedule();
            outcome_.samples.push_back({now_, cluster_.busy_cpus(),
                                        workload_.model().gpus() - cluster_.busy_gpus(),
                                        arrived_ - outcome_.waits.size(), waiting_gpu_jobs_ > 0});
            progress(outcome_.waits.size());
        }
        if (outcome_.waits.size() != arrived_) throw std::logic_error("a job was never started");
        return std::move(outcome_);
    }

private:
    using PendingJobs = std::deque<const Job*>;
    using End = std::pair<Seconds, const Job*>;

    bool advance() {
        now_ = backfill_due_ ? next_backfill_ : kNever.seconds;
        if (!ends_.empty()) now_ = std::min(now_, ends_.top().first);
        const std::vector<Job>& jobs = workload_.jobs();
        if (arrived_ < jobs.size()) now_ = std::min(now_, jobs[arrived_].submit);
        return now_ != kNever.seconds;
    }

    void admit_arrivals() {
        const std::vector<Job>& jobs = workload_.jobs();
        for (; arrived_ < jobs.size() && jobs[arrived_].submit <= now_; ++arrived_) {
            queues_[jobs[arrived_].partition_index].push_back(&jobs[arrived_]);
            waiting_gpu_jobs_ += jobs[arrived_].gpus > 0 ? 1 : 0;
        }
    }

    void schedule() {
        blocked_.clear();
        planned_.clear();
        for (PendingJobs& queue : queues_) {
            while (!queue.empty() && try_to_start(*queue.front())) queue.pop_front();
            if (!queue.empty()) blocked_.push_back(queue.front());
        }
        backfill_due_ = arrived_ - outcome_.waits.size() > blocked_.size();
        if (!backfill_due_ || now_ < next_backfill_) return;
        backfill_due_ = false;
        next_backfill_ = now_ + kBackfillInterval;
        for (PendingJobs& queue : queues_) backfill(queue);
    }

    void backfill(PendingJobs& queue) {
        if (queue.empty()) return;
        const auto last =
            queue.begin() + std::min<ptrdiff_t>(std::ssize(queue), 1 + kBackfillDepth);
        const auto starts = [&](const Job* job) { return try_to_start(*job); };
        queue.erase(std::remove_if(queue.begin() + 1, last, starts), last);
    }

    bool try_to_start(const Job& job) {
        if (!cluster_.might_fit(job, *job.allowed)) return false;
        // A will-run test costs more than all else, so none is made until a job might delay one.
        while (planned_.size() < blocked_.size()) {
            planned_.push_back(cluster_.earliest_start_of(*blocked_[planned_.size()], now_));
        }
        nodes_ = *job.allowed;
        for (const EarliestStart& plan : planned_) {
            if (now_ + expected_runtime(job) <= plan.start) continue;
            for (const NodeIndex node : plan.nodes) nodes_.reset(node);
        }
        if (!cluster_.might_fit(job, nodes_) || !cluster_.start(job, nodes_, now_)) return false;
        ends_.emplace(now_ + job.runtime, &job);
        outcome_.waits.push_back(now_ - job.submit);
        waiting_gpu_jobs_ -= job.gpus > 0 ? 1 : 0;
        return true;
    }

    const Workload& workload_;
    SimulatedCluster cluster_;
    std::vector<PendingJobs> queues_;
    std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
    Seconds now_ = 0;
    Seconds next_backfill_ = 0;
    bool backfill_due_ = false;
    size_t arrived_ = 0;
    size_t waiting_gpu_jobs_ = 0;
    // The heads of queues that cannot start in this pass, and what is kept for each.
    std::vector<const Job*> blocked_;
    std::vector<EarliestStart> planned_;
    NodeSet nodes_;
    Outcome outcome_;
};

}  // namespace

Outcome simulate(const Workload& workload, const Rule& rule, const Progress& progress) {
    return Simulation(workload, rule).run(progress);
}

Outcome fill(const Workload& workload, const Rule& rule, const Progress& progress) {
    const ClusterModel& model = workload.model();
    SimulatedCluster cluster(workload, rule);
    Outcome outcome{rule.name, {{.idle_gpus = model.gpus()}}};
    uint64_t wanted = model.gpus() > 0 ? model.gpus() : model.cpus();
    size_t offered = 0;
    for (const Job& job : workload.jobs()) {
        if (wanted == 0) break;
        wanted = sub_sat(wanted, model.gpus() > 0 ? job.gpus : job.cpus);
        if (cluster.start(job, *job.allowed, 0)) outcome.waits.push_back(0);
        progress(++offered);
        outcome.samples.push_back({static_cast<int64_t>(offered), cluster.busy_cpus(),
                                   model.gpus() - cluster.busy_gpus(),
                                   offered - outcome.waits.size()});
    }
    return outcome;
}

}  // namespace ledger::replay
