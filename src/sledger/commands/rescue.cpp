// sledger rescue: moves batch jobs that wait for a node to boot to nodes that are free now.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <set>

#include "conf/hostlist.h"
#include "sledger/client/rescue_view.h"
#include "sledger/client/slurm_commands.h"
#include "sledger/command.h"
#include "sledger/output/terminal.h"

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

Fields look_at_job(uint32_t id) {
    const std::string number = to_string(id);
    // The ID of an array's first record also selects the other tasks.
    for (auto& job : query({"squeue", "--all", "--states=all", "--jobs=" + number},
                           {"JobID", "State", "NodeList", "PriorityLong", "ExcNodes", "ArrayJobID",
                            "ArrayTaskID"})) {
        if (job.number("JobID") == id) return job;
    }
    throw CommandError("job " + number + " is gone");
}

// For the same reason, scontrol must be given the task.
std::string exact_id(const Fields& job) {
    const std::string& task = job.text("ArrayTaskID");
    return task.empty() ? job.text("JobID") : job.text("ArrayJobID") + '_' + task;
}

// The job as it is, if it still waits for the boot. It cannot start until that node has
// registered, so the node is looked at last, and the answer is good only for a moment.
std::optional<Fields> confirm_waiting(const Rescue& plan) {
    const auto asked = Clock::now();
    Fields job = look_at_job(plan.job_id);
    const Names nodes = conf::expand_hosts(job.text("NodeList")).value_or(Names());
    if (job.text("State") != "CONFIGURING" || nodes.empty()) return std::nullopt;
    if (std::ranges::none_of(look_at_nodes(nodes), &RescueNode::powered_down)) return std::nullopt;
    if (Clock::now() - asked > kFreshFor) return std::nullopt;
    return job;
}

// Once a job has left its nodes, Slurm can put its start off; only then can that be undone.
void await_leaving(uint32_t id) {
    const auto deadline = Clock::now() + kLeavingTakes;
    while (look_at_job(id).text("State") == "COMPLETING" && Clock::now() < deadline) {
        const timespec moment{0, 200'000'000};
        nanosleep(&moment, nullptr);
    }
}

// For a step that puts a job back as it was: if that fails, somebody must take it by hand.
void restore(const Names& command) {
    try {
        run_slurm(command);
    } catch (const CommandError& failure) {
        std::string line;
        for (const std::string& word : command) line += (line.empty() ? "" : " ") + word;
        throw CommandError(std::string(failure.what()) + "; run '" + line + "'");
    }
}

void release(const std::string& id) { restore({"scontrol", "release", id}); }

// Without the hold, the scheduler could give the job the same nodes before they are excluded.
void requeue_elsewhere(const std::string& id, const Rescue& plan) {
    run_slurm({"scontrol", "requeuehold", id});
    try {
        await_leaving(plan.job_id);
        // Releasing resets the priority, so the job must not start before that is put back.
        run_slurm({"scontrol", "update", "JobId=" + id, "StartTime=now+60",
                   "ExcNodeList=" + compress_hosts(plan.exclude)});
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
    attempt.old_exclusions = job->text("ExcNodes");
    const std::string id = exact_id(*job);
    requeue_elsewhere(id, attempt.plan);
    // A node refuses a launch from the second in which it ended the job.
    restore({"scontrol", "update", "JobId=" + id, "Priority=" + job->text("PriorityLong"),
             "StartTime=now+1"});
    attempt.outcome = "requeued";
}

void follow(Attempt& attempt, bool last_look) {
    const Fields job = look_at_job(attempt.plan.job_id);
    if (job.text("State") != "PENDING" && !job.text("NodeList").empty()) {
        attempt.outcome = "moved";
        attempt.plan.free = conf::expand_hosts(job.text("NodeList")).value_or(Names());
    } else if (last_look) {
        if (job.text("State") == "PENDING") {
            restore({"scontrol", "update", "JobId=" + exact_id(job),
                     "ExcNodeList=" + attempt.old_exclusions});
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

void report(const std::vector<Attempt>& attempts, bool json) {
    std::vector<Json> list;
    for (const auto& [plan, outcome, detail, old] : attempts) {
        list.push_back(Json::object({{"job_id", plan.job_id},
                                     {"outcome", outcome},
                                     {"booting", plan.booting},
                                     {"nodes", plan.free},
                                     {"detail", detail}}));
        if (json) continue;
        std::string line = "Job " + to_string(plan.job_id) + ", waiting for ";
        line.append(compress_hosts(plan.booting)).append(": ");
        if (detail.empty()) {
            line.append(outcome == "moved" ? "moved to " : "would move to ");
            line.append(compress_hosts(plan.free));
        } else {
            line.append(outcome).append(": ").append(detail);
        }
        print_line(line);
    }
    if (json) print(Json::object({{"jobs", list}}));
    if (!json && attempts.empty()) print_line("No job is waiting for a node to boot.");
    std::fflush(stdout);
}

class RescueCommand : public Command {
public:
    Usage usage() override {
        return {"rescue",
                "Move batch jobs that wait for a node to boot to nodes that are free now",
                {{"--dry-run", "Say what would be done, and do nothing", &dry_run_},
                 {"--watch", "Keep looking until interrupted", &watch_},
                 {"--interval", "Seconds between looks with --watch (default: 10)", &interval_},
                 {"--after", "Only jobs that have waited this many seconds (default: 0)", &after_},
                 {"--wait", "Seconds to wait for a moved job to start (default: 60)", &wait_}}};
    }

    Exit run(const Context& context) override {
        Interruption interruption;
        if (watch_) return watch(context, interruption);
        const auto attempts = rescue_all(interruption);
        report(attempts, context.json);
        const auto count = [&](const char* outcome) {
            return std::ranges::count(attempts, outcome, &Attempt::outcome);
        };
        return count("failed") ? Exit::kFailed : count("requeued") ? Exit::kFound : Exit::kOk;
    }

private:
    Exit watch(const Context& context, Interruption& interruption) {
        std::set<std::string> said;
        do {
            try {
                auto attempts = rescue_all(interruption);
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
        } while (interruption.pause(seconds(std::max<uint32_t>(interval_, 1))));
        return Exit::kOk;
    }

    std::vector<Attempt> rescue_all(Interruption& interruption) {
        auto jobs = look_at_waiting_jobs(after_);
        if (jobs.empty()) return {};
        for (auto& job : jobs) {
            // Each move that goes wrong powers up another node.
            if (moved_.contains(job.id)) job.obstacle = "it has been moved once already";
        }
        std::vector<Attempt> attempts;
        for (const auto& plan : plan_rescues(jobs, look_at_nodes())) {
            Attempt attempt{plan, plan.why_not.empty() ? "would_move" : "left", plan.why_not};
            if (plan.why_not.empty() && !dry_run_) {
                if (!interruption.pause({})) break;
                guarded(attempt, [&] { move(attempt); });
                if (attempt.outcome == "requeued") moved_.insert(plan.job_id);
            }
            attempts.push_back(std::move(attempt));
        }
        await_starts(attempts, interruption);
        return attempts;
    }

    void await_starts(std::vector<Attempt>& attempts, Interruption& interruption) const {
        const auto deadline = Clock::now() + seconds(wait_);
        for (bool last = false;
             !last && std::ranges::count(attempts, "requeued", &Attempt::outcome);) {
            last = !interruption.pause(kPollEvery) || Clock::now() >= deadline;
            for (auto& attempt : attempts) {
                if (attempt.outcome == "requeued") guarded(attempt, [&] { follow(attempt, last); });
            }
        }
    }

    bool dry_run_ = false;
    bool watch_ = false;
    uint32_t interval_ = 10;
    uint32_t after_ = 0;
    uint32_t wait_ = 60;
    std::set<uint32_t> moved_;
};

}  // namespace

std::unique_ptr<Command> make_rescue() { return std::make_unique<RescueCommand>(); }

}  // namespace ledger::sledger
