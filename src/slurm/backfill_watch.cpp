#include "slurm/backfill_watch.h"

#include <cstdlib>

namespace ledger::ctld {
namespace {

constexpr int64_t kMinute = 60;

// Backfill rounds each promise down to a multiple of this.
int64_t backfill_resolution() {
    constexpr std::string_view kKey = "bf_resolution=";
    constexpr int64_t kLargest = 3600;
    const char* setting = xstrcasestr(slurm_conf.sched_params, kKey.data());
    const int64_t seconds = setting != nullptr ? strtol(setting + kKey.size(), nullptr, 10) : 0;
    return seconds >= 1 && seconds <= kLargest ? seconds : kMinute;
}

// During its tests, backfill has already lowered the limit of a job that gives --time-min.
int64_t planned_seconds(const job_record_t& job) {
    const uint32_t partition_limit = job.part_ptr != nullptr ? job.part_ptr->max_time : INFINITE;
    return kMinute * std::min<int64_t>({job.time_limit, partition_limit, YEAR_MINUTES});
}

// A cycle begins by taking every waiting job's planned nodes away.
const job_record_t* planned_job(JobId id) {
    const job_record_t* job = find_job_record(static_cast<uint32_t>(id));
    return job != nullptr && IS_JOB_PENDING(job) && job->sched_nodes != nullptr ? job : nullptr;
}

// For a job with alternative features, backfill may have kept an earlier answer than the last.
bool is_planned_on(const job_record_t& job, std::span<const NodeIndex> nodes) {
    const Bitmap bitmap(bit_alloc(node_record_count));
    for (const NodeIndex node : nodes) {
        if (node_record_table_ptr[node] == nullptr) return false;
        bit_set(bitmap.get(), node);
    }
    return take_string(bitmap2node_name(bitmap.get())) == job.sched_nodes;
}

}  // namespace

bool BackfillWatch::is_backfills(const compat::JobTest& test) {
    return test.mode == SELECT_MODE_WILL_RUN && (test.job->bit_flags & BACKFILL_TEST) != 0;
}

void BackfillWatch::catch_up(time_t now) {
    if (last_entered_ && planned_job(*last_entered_) == nullptr) {
        calendar_ = {};
        last_entered_.reset();
    }
    if (answer_) enter(*answer_, now);
    answer_.reset();
}

void BackfillWatch::enter(const Answer& answer, time_t now) {
    const job_record_t* job = planned_job(answer.job);
    if (job == nullptr || job->start_time <= now) return;
    std::vector<NodeIndex> nodes;
    answer.nodes.for_each([&](NodeIndex node) { nodes.push_back(node); });
    if (!is_planned_on(*job, nodes)) return;
    if (!last_entered_) calendar_ = Calendar(node_record_count);
    last_entered_ = answer.job;
    const int64_t end = job->start_time + answer.seconds;
    calendar_.promise(nodes, {{job->start_time}, {end - end % backfill_resolution()}});
}

void BackfillWatch::note_answer(const compat::JobTest& test) {
    const job_record_t& job = *test.job;
    // A job that has a plan from another partition shows only the earlier of the two. Trying a
    // magnetic reservation promises nothing, and the parts of a heterogeneous job move together.
    if (job.sched_nodes != nullptr || (job.bit_flags & JOB_MAGNETIC) != 0 || job.het_job_id != 0)
        return;
    answer_ = {JobId{job.job_id}, planned_seconds(job), nodes_in(test.nodes)};
}

Time BackfillWatch::start_on_trial(const job_record_t& job, const NodeSet& offered,
                                   time_t now) const {
    // Under this option, a job can have planned nodes that are not kept for it.
    if (compat::kBackfillNamesItsStart || mentions(slurm_conf.sched_params, "bf_one_resv_per_job"))
        return {now};
    // Backfill counts from its own reading of the clock, which is a little older.
    return calendar_.first_opening(offered, {{now}, {now + planned_seconds(job) - kMinute}});
}

}  // namespace ledger::ctld
