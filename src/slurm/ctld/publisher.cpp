#include "slurm/ctld/publisher.h"

#include "slurm/ctld/read_record.h"
#include "slurm/ctld/read_request.h"
#include "snapshot/reason_text.h"
#include "util/pages.h"

// Clients load this code too, and only slurmctld has these.
#pragma weak avail_node_bitmap
#pragma weak default_part_loc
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

const char* state_of(const node_record_t* node) {
    if (IS_NODE_DOWN(node)) return "down";
    if (IS_NODE_DRAIN(node) || IS_NODE_FAIL(node)) return "drain";
    if (IS_NODE_FUTURE(node)) return "future";
    if (IS_NODE_POWERING_UP(node)) return "booting";
    if (IS_NODE_POWERED_DOWN(node) || IS_NODE_POWERING_DOWN(node)) return "asleep";
    return IS_NODE_NO_RESPOND(node) ? "not responding" : "up";
}

void read_gres_names(const node_record_t& node, Snapshot& snapshot) {
    for_each_in<gres_state_t>(node.gres_list, [&](const gres_state_t& gres) {
        const gres_node_state_t& state = node_state_of(gres);
        snapshot.gres_names[GresKind{gres.plugin_id}] = text_of(gres.gres_name);
        for (uint32_t i = 0; i < state.type_cnt; ++i) {
            if (state.type_name[i] == nullptr) continue;
            snapshot.type_names[GresType{state.type_id[i]}] = state.type_name[i];
        }
    });
}

void read_nodes(const Cluster& cluster, Snapshot& snapshot) {
    std::vector<uint32_t> place_of_shape(cluster.shape_count(), kUnlimited);
    snapshot.nodes.resize(cluster.node_count());
    for (NodeIndex index = 0; index < cluster.node_count(); ++index) {
        const node_record_t* node = node_record_table_ptr[index];
        uint32_t& place = place_of_shape[cluster.shape_index(index)];
        if (place == kUnlimited) {
            place = snapshot.hardware.size();
            snapshot.hardware.push_back(cluster.shape(index).hardware());
            if (node != nullptr) read_gres_names(*node, snapshot);
        }
        snapshot.nodes[index].hardware = place;
        if (node == nullptr) continue;
        const bool available = (word_at(avail_node_bitmap, index) & 1) != 0;
        snapshot.nodes[index] = {text_of(node->name), state_of(node), text_of(node->features),
                                 available,           place,          node->weight};
    }
}

void read_partitions(const Cluster& cluster, Snapshot& snapshot) {
    for_each_in<part_record_t>(part_list, [&](const part_record_t& partition) {
        const Partition* known = cluster.find_partition(partition.name);
        snapshot.partitions.push_back(
            {known != nullptr ? *known : Partition{.name = partition.name},
             nodes_in(partition.node_bitmap), &partition == default_part_loc,
             defaults_of(partition), settings_of(&partition)});
    });
}

Snapshot read_snapshot(LedgerSync& ledger_sync, time_t now) {
    const Ledger& ledger = ledger_sync.ledger();
    Snapshot snapshot{.taken = {now},
                      .policy = ledger.cluster().policy(),
                      .network = ledger_sync.topology().kind(),
                      .domains = ledger_sync.topology().domains(),
                      .waiting = ledger_sync.decision_log().waiting(),
                      .statistics = ledger_sync.decision_log().statistics()};
    snapshot.statistics.guard_hits = ledger_sync.guard().hits();
    snapshot.statistics.failed_audits = ledger_sync.audit_failures();
    read_nodes(ledger.cluster(), snapshot);
    read_partitions(ledger.cluster(), snapshot);
    snapshot.running.reserve(ledger.job_count());
    ledger.for_each_record([&](const Record& record) {
        const job_record_t* job = find_job_record(static_cast<uint32_t>(record.id));
        snapshot.running.push_back({.record = record});
        if (job == nullptr) return;
        snapshot::Running& running = snapshot.running.back();
        running.user = snapshot::UserId{job->user_id};
        running.record.end = expected_end(*job, now);  // No callback reports a new time limit.
    });
    return snapshot;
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

std::string Publisher::run(const Options& options, const std::string& directory) {
    const bool in_control = is_in_control();
    if (!in_control || options.snapshot_interval == 0) {
        problem_.clear();
        return in_control ? snapshots_.withdraw(directory) : "";
    }
    const auto began = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    publish_if_due(options, directory);
    spent_ += cpu_time(CLOCK_THREAD_CPUTIME_ID) - began;
    return problem_;
}

void Publisher::publish_if_due(const Options& options, const std::string& directory) {
    std::optional<Snapshot> snapshot;
    access_({.jobs = READ_LOCK, .partitions = READ_LOCK},
            [&](LedgerSync& ledger_sync, auto suspicion) {
                snapshot = copy_if_due(ledger_sync);
                for (size_t node = 0;
                     snapshot && node < std::min(snapshot->nodes.size(), suspicion.size()); ++node)
                    snapshot->nodes[node].suspicion = suspicion[node];
            });
    if (!snapshot) return;
    snapshot->interval = options.snapshot_interval;
    // In a steady order, a user's file changes only when that user's jobs do.
    std::ranges::stable_sort(snapshot->waiting, {}, &snapshot::PendingJob::id);
    problem_ = snapshots_.publish(directory, *snapshot, privacy_);
    if (options.why_comment && !snapshot->waiting.empty()) {
        comment(snapshot::LoadedSnapshot(*std::move(snapshot)));
    } else {
        util::discard(snapshot->running);
        util::discard(snapshot->nodes);
    }
}

std::optional<Snapshot> Publisher::copy_if_due(LedgerSync& ledger_sync) {
    const auto all = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    const time_t now = time(nullptr);
    const bool changed =
        std::max({last_job_update, last_node_update, last_part_update}) >= taken_ ||
        ledger_sync.decision_log().revision() != revision_;
    const bool due = limiter_.is_due(changed, spent_, all) || privacy_ != configured_privacy();
    if (!due || !ledger_sync.catch_up(now)) return std::nullopt;
    Snapshot snapshot = read_snapshot(ledger_sync, now);
    snapshot.statistics.snapshot_nanoseconds = spent_.count();
    snapshot.statistics.controller_nanoseconds = all.count();
    revision_ = ledger_sync.decision_log().revision();
    taken_ = now;
    privacy_ = configured_privacy();
    return snapshot;
}

// A long queue takes several rounds, each of which goes on where the last one stopped.
void Publisher::comment(const snapshot::LoadedSnapshot& loaded) {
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
    access_({.jobs = WRITE_LOCK, .partitions = READ_LOCK}, [&](LedgerSync&, auto) {
        for (const auto& [id, line] : lines) {
            job_record_t* record = find_job_record(static_cast<uint32_t>(id));
            if (record == nullptr || !IS_JOB_PENDING(record)) continue;
            const uint32_t reason = record->state_reason;
            const bool competes = reason == WAIT_RESOURCES || reason == WAIT_PRIORITY ||
                                  reason == WAIT_NO_REASON || reason == WAIT_NODE_NOT_AVAIL;
            set_why_comment(*record, competes ? line : "");
        }
    });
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
