#include "snapshot/directory.h"
#include "snapshot/rate_limiter.h"
#include "snapshot/reason_text.h"
#include "util/pages.h"

#include "slurm/compat/locks.h"
#include "slurm/ctld/publisher.h"
#include "slurm/ctld/read_snapshot.h"

// Clients load this code too, and only slurmctld has these.
#pragma weak last_job_update
#pragma weak last_node_update
#pragma weak last_part_update

namespace ledger::ctld {
namespace {

using snapshot::Privacy;
using snapshot::Snapshot;

std::chrono::nanoseconds cpu_time(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Privacy configured_privacy() {
    if ((slurm_conf.private_data & (PRIVATE_DATA_NODES | PRIVATE_DATA_PARTITIONS)) != 0) {
        return Privacy::kEverything;
    }
    return (slurm_conf.private_data & PRIVATE_DATA_JOBS) != 0 ? Privacy::kJobs : Privacy::kNothing;
}

// The reason why the job is pending. Empty if it fits in one of its partitions.
std::string why_line(const snapshot::LoadedSnapshot& loaded,
                     std::span<const snapshot::PendingJob> entries) {
    std::string line;
    for (const snapshot::PendingJob& entry : entries) {
        const snapshot::PendingJob job = loaded.resolve(entry);
        const snapshot::Verdict verdict = loaded.judge(job);
        if (verdict.diagnosis.fits_now) return {};
        if (!line.empty()) line += ". ";
        if (entries.size() > 1) line += "In " + job.request.partition + ", ";
        line += one_line(reasons_of(loaded.snapshot(), job.request, verdict));
    }
    return line;
}

}  // namespace

// What the timer's thread alone uses, and that may outlive the publisher.
class Publisher::Round {
public:
    explicit Round(std::shared_ptr<SyncLink> ledger_sync) : ledger_sync_(std::move(ledger_sync)) {}

    std::string run(const Options& options, const std::string& directory) {
        const bool in_control = is_in_control();
        if (!in_control || options.snapshot_interval == 0) {
            problem_.clear();
            return in_control ? snapshots_.withdraw(directory) : "";
        }
        std::optional<Snapshot> snapshot = copy_if_due();
        if (!snapshot) return problem_;
        snapshot->interval = options.snapshot_interval;
        // In a steady order, a user's file changes only when that user's jobs do.
        std::stable_sort(snapshot->waiting.begin(), snapshot->waiting.end(),
                         [](const auto& a, const auto& b) { return a.id < b.id; });
        problem_ = snapshots_.publish(directory, *snapshot, privacy_);
        if (options.why_comment && !snapshot->waiting.empty()) {
            comment(snapshot::LoadedSnapshot(*std::move(snapshot)));
        } else {
            util::discard(snapshot->running);
            util::discard(snapshot->nodes);
        }
        return problem_;
    }

private:
    std::optional<Snapshot> copy_if_due() {
        const ControllerLock slurm({.jobs = READ_LOCK, .partitions = READ_LOCK});
        std::optional<Snapshot> snapshot;
        if (!is_in_control()) return snapshot;
        const auto own = cpu_time(CLOCK_THREAD_CPUTIME_ID);
        const auto all = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
        const time_t now = time(nullptr);
        ledger_sync_->use([&](LedgerSync& ledger_sync, const HealthWatch& health) {
            const bool changed =
                std::max({last_job_update, last_node_update, last_part_update}) >= taken_ ||
                ledger_sync.decision_log().revision() != revision_;
            const bool due = limiter_.is_due(changed, own, all) || privacy_ != configured_privacy();
            if (!due || !ledger_sync.catch_up(now)) return;
            snapshot = read_snapshot(ledger_sync, now);
            revision_ = ledger_sync.decision_log().revision();
            for (size_t node = 0; node < snapshot->nodes.size(); ++node)
                snapshot->nodes[node].suspicion = health.suspicion(node);
        });
        if (!snapshot) return snapshot;
        taken_ = now;
        privacy_ = configured_privacy();
        snapshot->statistics.snapshot_nanoseconds = own.count();
        snapshot->statistics.controller_nanoseconds = all.count();
        return snapshot;
    }

    // A long queue takes several rounds, each of which goes on where the last one stopped.
    void comment(const snapshot::LoadedSnapshot& loaded) {
        constexpr size_t kNodesExamined = 100'000;
        const size_t most = 1 + kNodesExamined / (1 + loaded.snapshot().nodes.size());
        const auto& waiting = loaded.snapshot().waiting;
        const auto after = [&](JobId id) {
            return std::partition_point(waiting.begin(), waiting.end(),
                                        [&](const auto& job) { return job.id <= id; });
        };
        std::vector<std::pair<JobId, std::string>> lines;
        auto job = after(commented_) == waiting.end() ? waiting.begin() : after(commented_);
        for (; job != waiting.end() && lines.size() < most; job = after(commented_)) {
            commented_ = job->id;
            lines.emplace_back(job->id, why_line(loaded, {job, after(job->id)}));
        }
        const ControllerLock slurm({.jobs = WRITE_LOCK, .partitions = READ_LOCK});
        if (!is_in_control()) return;
        for (const auto& [id, line] : lines) {
            job_record_t* record = find_job_record(static_cast<uint32_t>(id));
            if (record == nullptr || !IS_JOB_PENDING(record)) continue;
            const uint32_t reason = record->state_reason;
            const bool competes = reason == WAIT_RESOURCES || reason == WAIT_PRIORITY ||
                                  reason == WAIT_NO_REASON || reason == WAIT_NODE_NOT_AVAIL;
            set_why_comment(*record, competes ? line : "");
        }
    }

    std::shared_ptr<SyncLink> ledger_sync_;
    snapshot::RateLimiter limiter_;
    snapshot::SnapshotDirectory snapshots_;
    // It stays until the next write, as a round that writes nothing cannot tell if it is fixed.
    std::string problem_;
    Privacy privacy_ = Privacy::kNothing;
    time_t taken_ = 0;
    uint64_t revision_ = 0;
    JobId commented_{};
};

Publisher::Publisher(std::shared_ptr<SyncLink> ledger_sync)
    : round_(std::make_shared<Round>(std::move(ledger_sync))),
      timer_("ledger_snapshot",
             [](const std::string& problem) { log_error("snapshot: " + problem); }) {}

void Publisher::configure(const Options& options) {
    const std::string directory =
        snapshot_directory(options, text_of(slurm_conf.state_save_location));
    const std::chrono::seconds pause(options.snapshot_interval != 0 ? options.snapshot_interval
                                                                    : 3600);
    timer_.repeat("publish", pause,
                  [round = round_, options, directory] { return round->run(options, directory); });
}

void set_why_comment(job_record_t& job, std::string_view why) {
    if (job.system_comment == nullptr && why.empty()) return;
    const std::string_view before = job.system_comment != nullptr ? job.system_comment : "";
    const std::string after = snapshot::with_why(before, why);
    if (after == before) return;
    xfree(job.system_comment);
    if (!after.empty()) job.system_comment = xstrdup(after.c_str());
    last_job_update = time(nullptr);
}

}  // namespace ledger::ctld
