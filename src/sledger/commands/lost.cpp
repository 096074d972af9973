// sledger lost: jobs whose batch step vanished, the evidence, and the command that settles each.
#include <algorithm>

#include "conf/text.h"
#include "health/receipts.h"
#include "sledger/client/setup.h"
#include "sledger/client/slurm_commands.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

using std::to_string;

struct LostJob {
    Fields job;
    std::optional<health::LostRun> run;
    std::optional<health::Receipt> receipt;  // Only if it shows that this run finished.
    std::string advice;
    std::string command;  // Empty if there is nothing to do.
};

// Slurm's words for too many requeues, which blame the launch.
bool is_held_for_requeues(const Fields& job) {
    std::string reason = conf::lower(job.text("Reason"));
    std::ranges::replace(reason, '_', ' ');
    return job.number("PriorityLong") == 0 &&
           (reason == "jobholdmaxrequeue" || reason.starts_with("launch failure limit exceeded"));
}

void advise(LostJob& lost) {
    const std::string id = lost.job.text("JobID");
    const std::string& state = lost.job.text("State");
    const bool held = lost.job.number("PriorityLong") == 0;
    const bool waiting = state == "PENDING" || state.starts_with("REQUEUE") ||
                         (state == "COMPLETING" && lost.job.number("RestartCnt") > 0);
    const bool due_to_loss =
        !lost.run || health::caused_last_restart(*lost.run, lost.job.number("RestartCnt"));
    if (state == "NODE_FAIL" && lost.receipt) {
        lost.advice = "The work was done, although the job is recorded as failed.";
    } else if (state == "NODE_FAIL") {
        lost.advice = "It was not requeued. Look at its output, and submit it again if need be.";
    } else if (!waiting || !due_to_loss) {
        lost.advice = "It has been dealt with since.";
    } else if (lost.receipt && held) {
        lost.advice = "The work was done. Released, it ends with that exit code and runs nothing.";
        lost.command = "scontrol release " + id;
    } else if (lost.receipt) {
        lost.advice =
            "The work was done. At its turn it ends with that exit code and runs nothing.";
    } else if (held) {
        lost.advice =
            "If its output shows that it finished, cancel it. Otherwise let it run again.";
        lost.command = "scontrol release " + id;
    } else {
        lost.advice = "It will run again. If its output shows that it finished, cancel it.";
        lost.command = "scancel " + id;
    }
}

std::vector<LostJob> find_lost_jobs(const Options& options) {
    std::optional<health::ReceiptDirectory> receipts;
    if (!options.receipt_dir.empty()) receipts.emplace(options.receipt_dir);
    std::vector<LostJob> found;
    for (auto& job : query({"squeue", "--all", "--states=all", "--sort=i"},
                           {"JobID", "Name", "UserName", "UserID", "State", "Reason",
                            "PriorityLong", "RestartCnt", "system_comment"})) {
        auto run = health::find_lost_run(job.text("system_comment"));
        if (!run && !is_held_for_requeues(job)) continue;
        LostJob lost{std::move(job), std::move(run), {}, {}, {}};
        if (lost.run && receipts) {
            const auto receipt = receipts->read(lost.job.number("JobID"));
            if (!receipts->problem().empty()) warn(receipts->problem());
            if (receipt && health::shows_finished(*receipt, *lost.run, lost.job.number("UserID"))) {
                lost.receipt = receipt;
            }
        }
        advise(lost);
        found.push_back(std::move(lost));
    }
    return found;
}

void print_lost_text(const LostJob& lost) {
    print_line("Job " + lost.job.text("JobID") + " (" + lost.job.text("Name") + ") of " +
               lost.job.text("UserName") + ", now " + lost.job.text("State"));
    if (lost.run) {
        print_line("  Run " + to_string(lost.run->run) + " started on " + lost.run->node + " at " +
                   time_text(lost.run->started) + "; its batch step was gone at " +
                   time_text(lost.run->missed) + '.');
    } else {
        print_line("  Held after too many requeues, whose cause was not recorded.");
    }
    print_line(lost.receipt
                   ? "  Receipt: the script exited with " + to_string(lost.receipt->exit_code) +
                         " at " + time_text(lost.receipt->finished) + '.'
                   : "  No receipt shows that this run finished.");
    print_line("  " + lost.advice);
    if (!lost.command.empty()) print_line("    " + lost.command);
}

Json lost_json(const LostJob& lost) {
    const auto& [job, run, receipt, advice, command] = lost;
    return Json::object({{"job_id", job.number("JobID")},
                         {"name", job.text("Name")},
                         {"user", job.text("UserName")},
                         {"state", job.text("State")},
                         {"lost", !run ? Json()
                                       : Json::object({{"run", run->run},
                                                       {"node", run->node},
                                                       {"started", run->started},
                                                       {"missed", run->missed},
                                                       {"requeued", run->requeued}})},
                         {"receipt", !receipt ? Json()
                                              : Json::object({{"finished", receipt->finished},
                                                              {"exit_code", receipt->exit_code}})},
                         {"advice", advice},
                         {"command", command.empty() ? Json() : Json(command)}});
}

class Lost : public Command {
public:
    Usage usage() override {
        return {"lost", "List jobs whose batch step vanished, and how to settle each", {}};
    }

    Exit run(const Context& context) override {
        const auto jobs = find_lost_jobs(load_ledger_conf(context));
        if (context.json) {
            std::vector<Json> list;
            list.reserve(jobs.size());
            for (const auto& job : jobs) list.push_back(lost_json(job));
            print(Json::object({{"jobs", list}}));
        } else {
            if (jobs.empty()) print_line("No job has lost its batch step.");
            for (const auto& job : jobs) print_lost_text(job);
        }
        const bool settled = std::ranges::all_of(jobs, &std::string::empty, &LostJob::command);
        return settled ? Exit::kOk : Exit::kFound;
    }
};

}  // namespace

std::unique_ptr<Command> make_lost() { return std::make_unique<Lost>(); }

}  // namespace ledger::sledger
