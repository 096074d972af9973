// sledger why: explains why a job waits. The job is looked up with squeue, as the caller.
#include "conf/text.h"
#include "sledger/client/slurm_commands.h"
#include "sledger/commands/wait_report.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

struct Cause {
    std::string_view sign;  // a part of Slurm's Reason
    std::string_view code;
    std::string_view text;
};

// The first that matches counts.
constexpr std::array kCauses{
    Cause{"ReqNodeNotAvail", "resources", "waits for nodes that are down, drained or reserved"},
    Cause{"Nodes required", "resources", "waits for nodes that are down, drained or reserved"},
    Cause{"Resources", "resources", "waits for resources"},
    Cause{"Priority", "priority", "waits behind jobs of higher priority"},
    Cause{"DependencyNever", "dependency",
          "will never start: a job that it depends on has failed it"},
    Cause{"Dependency", "dependency", "waits for other jobs, not for resources"},
    Cause{"JobHeldUser", "held", "is held by its owner, who can run scontrol release"},
    Cause{"eld", "held", "is held until an administrator releases it"},
    Cause{"BeginTime", "begin_time", "waits for its begin time, not for resources"},
    Cause{"Licenses", "licenses", "waits for licences, not for nodes"},
    Cause{"Reservation", "reservation", "waits for its reservation"},
    Cause{"PartitionDown", "partition", "waits because its partition is down"},
    Cause{"PartitionInactive", "partition", "waits because its partition is inactive"},
    Cause{"Partition", "limit", "is beyond a limit of its partition"},
    Cause{"JobArrayTaskLimit", "limit", "waits at its array's limit of running tasks"},
    Cause{"QOS", "limit", "waits at a limit of its QOS, not for resources"},
    Cause{"Assoc", "limit", "waits at a limit of its user or account, not for resources"},
    Cause{"Max", "limit", "waits at a limit of its account or QOS, not for resources"},
    Cause{"BadConstraints", "resources", "asks for what no nodes can give"},
    Cause{"None", "unexamined", "has not been looked at by the scheduler yet"},
    Cause{"", "other", "waits for something other than resources"},
};

const Cause& cause_of(const Fields& job) {
    static constexpr Cause kNotWaiting{"", "not_waiting", "is not waiting"};
    if (job.text("State") != "PENDING") return kNotWaiting;
    return *std::ranges::find_if(kCauses, [&](const Cause& cause) {
        return job.text("Reason").find(cause.sign) != std::string::npos;
    });
}

bool competes(const Cause& cause) {
    return cause.code == "resources" || cause.code == "priority" || cause.code == "unexamined";
}

Fields find_job(const std::string& id) {
    if (id.empty() || id.find_first_not_of("0123456789_+") != std::string::npos) {
        throw Misuse(conf::quote(id) + " is not a job ID");
    }
    const auto jobs = query({"squeue", "--all", "--states=all", "--jobs=" + id},
                            {"JobID", "State", "Reason", "Dependency", "StartTime", "Partition"});
    if (jobs.empty()) throw CommandError("squeue shows no job " + id);
    // Of an array or a heterogeneous job, the part that waits.
    const auto waiting = std::ranges::find_if(
        jobs, [](const Fields& job) { return job.text("State") == "PENDING"; });
    return waiting == jobs.end() ? jobs.front() : *waiting;
}

class Why : public Command {
public:
    Usage usage() override {
        return {"why",
                "Explain why a job waits",
                {{"JOB", "The job's ID", &id_, true}, {"--brief", "Print one line", &brief_}}};
    }

    Exit run(const Context& context) override {
        job_ = find_job(id_);
        if (competes(cause())) examine(context);
        if (context.json) {
            print_json();
        } else {
            print_text();
        }
        return problem_.empty() ? Exit::kOk : Exit::kFailed;
    }

private:
    const Cause& cause() const { return cause_of(job_); }

    void examine(const Context& context) {
        try {
            loaded_.emplace(load_snapshot(context));
        } catch (const CommandError& failure) {
            warn(problem_ = failure.what());
            return;
        }
        for (const snapshot::PendingJob& waiting : loaded_->snapshot().waiting) {
            if (static_cast<uint32_t>(waiting.id) == job_.number("JobID") &&
                conf::list_has(job_.text("Partition"), waiting.request.partition)) {
                reports_.emplace_back(*loaded_, waiting);
            }
        }
    }

    std::string headline() const {
        const std::string start = "Job " + id_ + ' ' + std::string(cause().text);
        if (cause().code == "not_waiting") return start + ": it is " + job_.text("State") + '.';
        if (cause().code == "dependency") return start + " (" + job_.text("Dependency") + ").";
        const bool plain = job_.text("Reason") == cause().sign && competes(cause());
        return start + (plain ? "." : " (" + job_.text("Reason") + ").");
    }

    void print_report(const WaitReport& report) const {
        if (!report.fits_now()) return report.print_obstacles();
        print_line("Partition " + report.job().request.partition + " has room for it:");
        report.print_allocation();
        print_line(report.job().meets_reservations
                       ? "That room may be a reservation's, or kept for a job of higher priority."
                       : "Unless it is about to start, that room is kept for a job of higher "
                         "priority or a reservation; a shorter --time may let it in first.");
    }

    void print_text() const {
        if (brief_) {
            std::string line = headline();
            for (const WaitReport& report : reports_) {
                line += " In " + report.job().request.partition + ", " + report.summary() + '.';
            }
            return print_line(line + (loaded_ ? ' ' + age_line(*loaded_) : ""));
        }
        print_line(headline());
        for (const WaitReport& report : reports_) print_report(report);
        if (loaded_ && reports_.empty()) {
            print_line(loaded_->snapshot().anonymous
                           ? "Its request is not among those of the snapshot that you may read."
                           : "Its request is not in the snapshot yet.");
        }
        if (const uint64_t start = expected_start(); start != 0) {
            print_line("Slurm expects it to start at " + time_text(start) + '.');
        }
        if (loaded_) print_line(age_line(*loaded_));
    }

    // Slurm's own estimate, which takes the other pending jobs into account.
    uint64_t expected_start() const {
        return cause().code == "not_waiting" ? 0 : job_.number("StartTime");
    }

    void print_json() const {
        std::vector<Json> partitions;
        for (const WaitReport& report : reports_) partitions.push_back(report.json());
        Json::Members members{
            {"job_id", job_.number("JobID")},
            {"state", job_.text("State")},
            {"slurm_reason", job_.text("Reason")},
            {"cause", cause().code},
            {"text", headline()},
            {"expected_start", expected_start() != 0 ? Json(expected_start()) : Json()},
            {"partitions", partitions},
            {"snapshot", loaded_ ? age_json(*loaded_) : Json()}};
        if (!problem_.empty()) members.emplace_back("error", problem_);
        print(Json::object(members));
    }

    std::string id_;
    bool brief_ = false;
    Fields job_;
    std::optional<LoadedSnapshot> loaded_;
    std::vector<WaitReport> reports_;
    std::string problem_;
};

}  // namespace

std::unique_ptr<Command> make_why() { return std::make_unique<Why>(); }

}  // namespace ledger::sledger
