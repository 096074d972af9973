#include "slurm/books.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "store/pages.h"

#include "slurm/control.h"
#include "slurm/gres_accounts.h"
#include "slurm/gres_counts.h"
#include "slurm/gres_shortfall.h"
#include "slurm/read_cluster.h"
#include "slurm/read_record.h"

namespace ledger::ctld {
namespace {

bool is_bookable(const job_record_t& job) { return holds_resources(job) && has_resources(job); }

}  // namespace

Books::LockTenure Books::LockTenure::current(time_t now) {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return {gettid(), usage.ru_nvcsw, now};
}

void Books::remember_records() {
    std::vector<Memory> memories;
    memories.reserve(ledger_.job_count() + memories_.size());
    ledger_.for_each_record([&](const Record& record) {
        memories.push_back({record.id, record.partition, record.suspended});
    });
    std::ranges::copy_if(memories_, std::back_inserter(memories),
                         [&](const Memory& older) { return ledger_.find(older.id) == nullptr; });
    std::ranges::sort(memories, {}, &Memory::id);
    memories_ = std::move(memories);
}

const Books::Memory* Books::memory_of(JobId id) const {
    const auto found = std::ranges::lower_bound(memories_, id, {}, &Memory::id);
    return found != memories_.end() && found->id == id ? &*found : nullptr;
}

void Books::start_ledger() {
    remember_records();
    distrusted_ = true;
    ++edition_;
    cr_init_global_core_data(node_record_table_ptr, node_record_count);
    ledger_ = Ledger(read_cluster(options_.placement == PlacementPolicy::kLedger));
    networks_.clear();
    backfill_ = {};
    fingerprints_.assign(node_record_count, 0);
    for_each_node(
        [&](const node_record_t& node) { fingerprints_[node.index] = fingerprint_of(node); });
    nodes_read_ = {.second = time(nullptr)};
    ends_read_ = {};
    for_each_node(clear_gres_counts);
    distrusted_ = false;
}

void Books::reset() {
    loading_ = true;
    journal_.reset(options_.snapshot_interval != 0);
    start_ledger();
    // What a backup remembers from an earlier turn is out of date.
    if (!is_in_control()) memories_.clear();
}

void Books::rebuild() {
    start_ledger();
    distrusted_ = true;
    for_each_in<job_record_t>(job_list, [&](job_record_t& job) {
        if (is_bookable(job)) book(job);
    });
    compat::mark_blocked_nodes();
    store::discard(memories_);
    distrusted_ = loading_ = false;
}

void Books::repair() {
    if (!loading_ && (distrusted_ || !knows_every_node())) rebuild();
}

bool Books::knows_every_node() const {
    return ledger_.cluster().node_count() == static_cast<size_t>(node_record_count);
}

Record Books::record_of(const job_record_t& job, const Memory* memory) {
    Record record = read_record(job, time(nullptr));
    const part_record_t* partition = live_partition(job);
    record.partition = memory != nullptr      ? memory->partition
                       : partition != nullptr ? partition->name
                                              : first_partition(job);
    record.whole_block = partition != nullptr && compat::holds_whole_blocks(job) &&
                         networks_.of(partition).topology.kind() == Topology::Kind::kBlock;
    // A job that waits for its time slice keeps its cores. It is told from one that was suspended
    // by hand by its priority, which releasing it can falsify.
    record.suspended =
        IS_JOB_SUSPENDED((&job)) && (!ledger_.cluster().policy().gang || job.priority == 0 ||
                                     (memory != nullptr && memory->suspended));
    return record;
}

void Books::enter(job_record_t& job) {
    // Loading ends with a rebuild.
    if (!is_bookable(job) || (loading_ && distrusted_)) return;
    // Slurm's GRES accounts cannot take a job twice, so they are started again.
    if (has(job) || !knows_every_node()) {
        rebuild();
    } else {
        complete_gres_counts(job);
        book(job);
    }
}

bool Books::confirm_grant(job_record_t& job) {
    if (!shortfall_of_grant(job)) return true;
    // Slurm goes by counts of its own, which a fault of its own can have left too high.
    compat::forget_grants(job);
    rebuild();
    const auto shortfall = shortfall_of_grant(job);
    if (shortfall)
        log_error("ledger fault: Slurm grants " + name_of(job) + " only " + *shortfall +
                  "; the job waits");
    return !shortfall;
}

void Books::book(job_record_t& job) {
    enter_gres(job);
    journal_.forget(JobId{job.job_id});
    ledger_.add(record_of(job, memory_of(JobId{job.job_id})));
    guard_.check(job, *ledger_.find(JobId{job.job_id}));
    // Backfill sets a job's time limit after it has started it.
    constexpr size_t kMostJustEntered = 64;
    if (just_entered_.size() < kMostJustEntered) {
        just_entered_.push_back(JobId{job.job_id});
    } else {
        ends_read_ = {};
    }
}

void Books::leave(job_record_t& job) {
    const JobId id{job.job_id};
    const Record* record = ledger_.find(id);
    if (record == nullptr) return;
    guard_.check(job, *record);
    complete_gres_counts(job);
    ledger_.release(id);
    guard_.forget(id);
    lacking_gres_.erase(id);
    if (!leave_gres(job)) distrust();
}

void Books::set_suspended(const job_record_t& job, bool suspended) {
    const Record* record = ledger_.find(JobId{job.job_id});
    if (record == nullptr) return;
    guard_.check(job, *record);
    if (record->suspended != suspended) ledger_.set_suspended(record->id, suspended);
}

void Books::reread(const job_record_t& job) {
    const Record* record = ledger_.find(JobId{job.job_id});
    if (record == nullptr || !has_resources(job)) return;
    guard_.check(job, *record);
    Record changed = *record;
    changed.allocation = read_allocation(job);
    ledger_.add(std::move(changed));
}

void Books::recount_gres_of(NodeIndex node) {
    if (loading_ || distrusted_ || !knows_every_node()) return;  // a rebuild is due
    const node_record_t* record = node_record_table_ptr[node];
    if (record == nullptr || record->gres_list == nullptr) return;
    clear_gres_counts(*record);
    for (const Tenant& tenant : ledger_.tenants(node)) {
        const job_record_t* job = find_job_record(static_cast<uint32_t>(tenant.record().id));
        if (job == nullptr || job->gres_list_alloc == nullptr) continue;
        for (const HeldNode& held : held_nodes(*job)) {
            if (held.node == record) count_grants(*job, held);
        }
    }
}

// Only 22.05 reports a registration, but its state has no devices for a later release to load.
void Books::complete_gres_counts(const job_record_t& job) {
    if (job.gres_list_req == nullptr) return;
    for (const HeldNode& held : held_nodes(job)) {
        if (lacks_counts_by_device(*held.node)) recount_gres_of(held.node->index);
    }
}

void Books::prepare_decision(time_t now, bool needs_end_times) {
    if (distrusted_ || !knows_every_node()) rebuild();
    const LockTenure tenure = LockTenure::current(now);
    if (tenure != nodes_read_) refresh_nodes(now);
    nodes_read_ = tenure;
    if (options_.audit == AuditMode::kAlways) audit();
    if (!needs_end_times) return;
    if (tenure != ends_read_) refresh_end_times(now);
    ends_read_ = tenure;
    for (const JobId id : just_entered_) refresh_end_time(id, now);
    just_entered_.clear();
}

bool Books::catch_up(time_t now) {
    if (loading_ || !knows_every_node()) return false;
    refresh_nodes(now);
    nodes_read_ = {.second = now};
    refresh_end_times(now);
    return !distrusted_;
}

void Books::refresh_nodes(time_t now) {
    networks_.doubt();
    for_each_node([&](const node_record_t& node) {
        const uint64_t fingerprint = fingerprint_of(node);
        // Two registrations within one second leave the same fingerprint.
        const bool just_heard =
            node.last_response >= nodes_read_.second && node.last_response <= now;
        if (fingerprint == fingerprints_[node.index] && !just_heard && !loading_) return;
        confirm_hardware(node.index);
        fingerprints_[node.index] = fingerprint;
    });
}

bool Books::confirm_hardware(NodeIndex node) {
    std::string complaint;
    const node_record_t* record = node_record_table_ptr[node];
    const Hardware hardware =
        record != nullptr ? read_hardware(*record, &complaint) : Hardware{.sockets = 0};
    if (hardware == ledger_.cluster().shape(node).hardware()) return true;
    if (!complaint.empty()) log_error(complaint);
    ledger_.set_hardware(node, hardware);
    return false;
}

void Books::refresh_end_time(JobId id, time_t now) {
    const job_record_t* job = find_job_record(static_cast<uint32_t>(id));
    const Record* record = ledger_.find(id);
    if (job == nullptr || record == nullptr) return;
    if (const Time end = expected_end(*job, now); end != record->end) ledger_.set_end(id, end);
}

void Books::refresh_end_times(time_t now) {
    std::vector<JobId> changed;
    ledger_.for_each_record([&](const Record& record) {
        const job_record_t* job = find_job_record(static_cast<uint32_t>(record.id));
        if (job != nullptr &&
            (compat::planned_end(*job, now) != record.end.seconds || job->end_time <= now)) {
            changed.push_back(record.id);
        }
    });
    for (const JobId id : changed) refresh_end_time(id, now);
}

std::vector<std::string> Books::differences() const {
    std::vector<std::string> found = ledger_.audit();
    size_t booked = 0;
    for_each_in<job_record_t>(job_list, [&](const job_record_t& job) {
        if (!is_bookable(job)) return;
        const Record* record = ledger_.find(JobId{job.job_id});
        if (record == nullptr) {
            found.push_back(name_of(job) + " has no record");
            return;
        }
        ++booked;
        const bool gang = ledger_.cluster().policy().gang;
        const bool suspended = IS_JOB_SUSPENDED((&job));
        if (record->allocation != read_allocation(job) ||
            (record->suspended != suspended && !(gang && suspended))) {
            found.push_back(name_of(job) + " holds other resources than its record says");
        }
    });
    if (booked != ledger_.job_count()) {
        found.push_back(std::to_string(ledger_.job_count() - booked) +
                        " records belong to no running job");
    }
    return found;
}

// No rebuild can mend such a job, so each is reported once.
std::vector<std::pair<JobId, std::string>> Books::newly_lacking_gres() const {
    std::vector<std::pair<JobId, std::string>> found;
    for_each_in<job_record_t>(job_list, [&](const job_record_t& job) {
        if (!is_bookable(job) || lacking_gres_.contains(JobId{job.job_id})) return;
        if (const auto shortfall = shortfall_of_request(job))
            found.emplace_back(JobId{job.job_id}, name_of(job) + " runs with only " + *shortfall);
    });
    return found;
}

bool Books::is_sound() const {
    return loading_ || (!distrusted_ && differences().empty() && newly_lacking_gres().empty());
}

void Books::audit() {
    if (loading_) return;
    repair();
    for (const auto& [id, finding] : newly_lacking_gres()) {
        lacking_gres_.insert(id);
        log_error("ledger audit: " + finding +
                  " (failed audits: " + std::to_string(++audit_failures_) + ")");
    }
    const std::vector<std::string> found = differences();
    if (found.empty()) return;
    ++audit_failures_;
    log_error("ledger audit: " + found.front() +
              "; rebuilding from slurmctld's jobs (differences: " + std::to_string(found.size()) +
              ", failed audits: " + std::to_string(audit_failures_) + ")");
    rebuild();
}

}  // namespace ledger::ctld
