// sledger rescue: moves batch jobs that wait for a node to boot to nodes that are free now.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <set>
#include <thread>

#include "conf/hostlist.h"
#include "sledger/output/terminal.h"
#include "sledger/rescue/plan.h"

namespace ledger::sledger {
namespace {

using conf::compress_hosts;
using std::to_string;
using std::chrono::milliseconds;
using std::chrono::seconds;
using Clock = std::chrono::steady_clock;

constexpr milliseconds kPollEvery{500};
constexpr seconds kFreshFor{5};
constexpr seconds kLeavingTakes{30};

// Holds back SIGINT, SIGTERM and SIGHUP, so that no job is left half moved.
class Interruption {
public:
    Interruption() {
        sigemptyset(&signals_);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, signal);
        sigprocmask(SIG_BLOCK, &signals_, nullptr);
    }

    // Returns false, at once, if the command has been told to stop.
    bool pause(milliseconds time) {
        const timespec wait{time.count() / 1000, time.count() % 1000 * 1000000};
        stopped_ = stopped_ || sigtimedwait(&signals_, nullptr, &wait) > 0;
        return !stopped_;
    }

private:
    sigset_t signals_{};
    bool stopped_ = false;
};

struct Attempt {
    Rescue plan;
    std::string outcome;  // One of the words that sledger(1) lists.
    std::string detail;
    std::string old_exclusions = {};
};

// What a move needs to know of a job.
struct JobStatus {
    std::string id;  // With its task, since the ID of an array's first record means every task.
    bool pending = false;
    bool configuring = false;
    bool completing = false;
    Names nodes;
    std::string excluded;
    uint32_t priority = 0;
};

JobStatus status_of(uint32_t id) {
    for (const Job& job : load_job(id)) {
        if (job.job_id != id) continue;
        return {job.array_task_id == NO_VAL
                    ? to_string(id)
                    : fmt::format("{}_{}", job.array_job_id, job.array_task_id),
                is_pending(job),
                is_configuring(job),
                (job.job_state & JOB_COMPLETING) != 0,
                hosts_of(job.nodes),
                text_of(job.exc_nodes),
                job.priority};
    }
    throw CommandError("job " + to_string(id) + " is gone");
}

// The job as it is, if it still waits for the boot. It cannot start until that node has
// registered, so the node is looked at last, and the answer is good only for a moment.
std::optional<JobStatus> confirm_waiting(const Rescue& plan) {
    const auto asked = Clock::now();
    JobStatus job = status_of(plan.job_id);
    const auto boots_for_it = [&](const RescueNode& node) {
        return node.powered_down && std::ranges::count(job.nodes, node.name) != 0;
    };
    if (!job.configuring || std::ranges::none_of(read_rescue_nodes(), boots_for_it))
        return std::nullopt;
    if (Clock::now() - asked > kFreshFor) return std::nullopt;
    return job;
}

// Once a job has left its nodes, Slurm can put its start off; only then can that be undone.
void await_leaving(uint32_t id) {
    const auto deadline = Clock::now() + kLeavingTakes;
    while (status_of(id).completing && Clock::now() < deadline)
        std::this_thread::sleep_for(milliseconds(200));
}

// For a step that puts a job back as it was. If that fails, somebody must run scontrol by hand.
void restore(const std::string& id, const JobUpdate& update, const std::string& by_hand) {
    try {
        update_job(id, update);
    } catch (const CommandError& failure) {
        throw CommandError(fmt::format("{}; run 'scontrol {}'", failure.what(), by_hand));
    }
}

void release(const std::string& id) { restore(id, {.priority = INFINITE}, "release " + id); }

// Without the hold, the scheduler could give the job the same nodes before they are excluded.
void requeue_elsewhere(const std::string& id, const Rescue& plan) {
    requeue_and_hold(id);
    try {
        await_leaving(plan.job_id);
        // Releasing resets the priority, so the job must not start before that is put back.
        update_job(id, {.begin_time = std::time(nullptr) + 60,
                        .excluded_nodes = compress_hosts(plan.exclude)});
    } catch (const CommandError&) {
        release(id);
        throw;
    }
    release(id);
}

void move(Attempt& attempt) {
    const auto job = confirm_waiting(attempt.plan);
    if (!job) {
        attempt.outcome = "left";
        attempt.detail = "it may be about to start";
        return;
    }
    attempt.old_exclusions = job->excluded;
    requeue_elsewhere(job->id, attempt.plan);
    // A node refuses a launch from the second in which it ended the job.
    restore(job->id, {.priority = job->priority, .begin_time = std::time(nullptr) + 1},
            fmt::format("update JobId={} Priority={} StartTime=now+1", job->id, job->priority));
    attempt.outcome = "requeued";
}

void follow(Attempt& attempt, bool last_look) {
    const JobStatus job = status_of(attempt.plan.job_id);
    if (!job.pending && !job.nodes.empty()) {
        attempt.outcome = "moved";
        attempt.plan.free = job.nodes;
    } else if (last_look) {
        if (job.pending) {
            restore(job.id, {.excluded_nodes = attempt.old_exclusions},
                    fmt::format("update JobId={} ExcNodeList={}", job.id, attempt.old_exclusions));
        }
        attempt.detail = "it has not started yet, and may have any node again";
    }
}

// One job's trouble must not strand the others.
template <typename Step>
void guarded(Attempt& attempt, Step step) {
    try {
        step();
    } catch (const CommandError& failure) {
        attempt.outcome = "failed";
        attempt.detail = failure.what();
    }
}

Json attempt_json(const Attempt& attempt) {
    const auto& [plan, outcome, detail, old] = attempt;
    return {{"job_id", plan.job_id},
            {"outcome", outcome},
            {"booting", plan.booting},
            {"nodes", plan.free},
            {"detail", detail}};
}

std::string attempt_text(const Attempt& attempt) {
    const auto& [plan, outcome, detail, old] = attempt;
    const std::string move =
        (outcome == "moved" ? "moved to " : "would move to ") + compress_hosts(plan.free);
    return fmt::format("Job {}, waiting for {}: {}", plan.job_id, compress_hosts(plan.booting),
                       detail.empty() ? move : outcome + ": " + detail);
}

void report(const std::vector<Attempt>& attempts, bool json) {
    if (json) {
        print({{"jobs", json_array(attempts, attempt_json)}});
    } else {
        if (attempts.empty()) print_line("No job is waiting for a node to boot.");
        for (const Attempt& attempt : attempts) print_line(attempt_text(attempt));
    }
    std::fflush(stdout);
}

class Rescuer {
public:
    explicit Rescuer(const RescueOptions& options) : options_(options) {}

    Exit once(const Context& context) {
        const auto attempts = rescue_all();
        report(attempts, context.json);
        const auto count = [&](const char* outcome) {
            return std::ranges::count(attempts, outcome, &Attempt::outcome);
        };
        return count("failed") ? Exit::kFailed : count("requeued") ? Exit::kFound : Exit::kOk;
    }

    Exit watch(const Context& context) {
        std::set<std::string> said;
        do {
            try {
                auto attempts = rescue_all();
                const auto before = std::exchange(said, {});
                std::erase_if(attempts, [&](const Attempt& attempt) {
                    const auto key =
                        to_string(attempt.plan.job_id) + attempt.outcome + attempt.detail;
                    return before.contains(*said.insert(key).first);
                });
                if (!attempts.empty()) report(attempts, context.json);
            } catch (const CommandError& failure) {
                warn(failure.what());  // slurmctld may be restarting.
            }
        } while (interruption_.pause(seconds(std::max<uint32_t>(options_.interval, 1))));
        return Exit::kOk;
    }

private:
    std::vector<Attempt> rescue_all() {
        auto jobs = read_configuring_jobs(options_.after);
        if (jobs.empty()) return {};
        for (auto& job : jobs) {
            // Each move that goes wrong powers up another node.
            if (moved_.contains(job.id)) job.obstacle = "it has been moved once already";
        }
        std::vector<Attempt> attempts;
        for (const auto& plan : plan_rescues(jobs, read_rescue_nodes())) {
            Attempt attempt{plan, plan.why_not.empty() ? "would_move" : "left", plan.why_not};
            if (plan.why_not.empty() && !options_.dry_run) {
                if (!interruption_.pause({})) break;
                guarded(attempt, [&] { move(attempt); });
                if (attempt.outcome == "requeued") moved_.insert(plan.job_id);
            }
            attempts.push_back(std::move(attempt));
        }
        await_starts(attempts);
        return attempts;
    }

    void await_starts(std::vector<Attempt>& attempts) {
        const auto deadline = Clock::now() + seconds(options_.wait);
        for (bool last = false;
             !last && std::ranges::count(attempts, "requeued", &Attempt::outcome);) {
            last = !interruption_.pause(kPollEvery) || Clock::now() >= deadline;
            for (auto& attempt : attempts) {
                if (attempt.outcome == "requeued") guarded(attempt, [&] { follow(attempt, last); });
            }
        }
    }

    RescueOptions options_;
    Interruption interruption_;
    std::set<uint32_t> moved_;
};

}  // namespace

Exit run_rescue(const Context& context, const RescueOptions& options) {
    Rescuer rescuer(options);
    return options.watch ? rescuer.watch(context) : rescuer.once(context);
}

}  // namespace ledger::sledger
