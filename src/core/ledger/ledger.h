// The records of all jobs that hold resources, and the per-node state that follows from them.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ledger/node_classes.h"
#include "core/ledger/node_load.h"
#include "core/model/cluster.h"

namespace ledger {

// One entry for each node, padded to whole words of a NodeSet so that scans need no tail.
struct Counters {
    std::array<std::vector<uint32_t>, kCountedDepths> open_cores;  // with at most n running jobs
    std::vector<uint32_t> free_memory;                             // MiB, saturating
    std::vector<uint32_t> free_gpus;
    std::vector<uint32_t> running_jobs;
    std::vector<Time> next_release;

    uint32_t idle_cores(NodeIndex node) const { return open_cores[0][node]; }
};

// Totals over all jobs that hold GPUs, which show the CPUs and memory that a GPU typically needs.
struct GpuUse {
    uint64_t gpus = 0;
    uint64_t cpus = 0;
    uint64_t memory = 0;  // MiB

    bool operator==(const GpuUse&) const = default;
};

// The GPUs of one model.
struct GpuTotals {
    uint64_t installed = 0;
    uint64_t held = 0;
    uint64_t held_by_name = 0;

    bool operator==(const GpuTotals&) const = default;
};

// Every change either happens in full or throws and leaves the ledger as it was.
class Ledger {
public:
    explicit Ledger(Cluster cluster = Cluster{});
    Ledger(Ledger&&) = default;
    Ledger& operator=(Ledger&&) = default;

    // Replaces any record of the same job. An overlap with other jobs is recorded as it is.
    void add(Record record);
    // These return false, and do nothing, for a job that has no record.
    bool release(JobId id) noexcept;
    bool set_suspended(JobId id, bool suspended) noexcept;
    bool set_end(JobId id, Time end) noexcept;
    void set_hardware(NodeIndex node, const Hardware& hardware);

    const Cluster& cluster() const { return cluster_; }
    const Record* find(JobId id) const;
    const Booking* find_booking(JobId id) const;
    size_t slot_count() const { return slot_count_; }
    size_t job_count() const { return bookings_.size(); }
    template <typename Visit>
    void for_each_record(Visit visit) const {
        for (const auto& entry : bookings_) visit(entry.second.record);
    }

    // The node's release timeline: its jobs in order of expected end.
    std::span<const NodeJob> node_jobs(NodeIndex node) const { return node_jobs_[node]; }
    const NodeLoad& load(NodeIndex node) const { return loads_[node]; }
    const Counters& counters() const { return counters_; }
    const NodeClasses& node_classes() const { return node_classes_; }
    const GpuUse& gpu_use() const { return gpu_use_; }
    const std::map<GresType, GpuTotals>& gpu_totals() const { return gpu_totals_; }
    uint32_t whole_block_jobs() const { return whole_block_jobs_; }

    // These grow with every change: the first on any node, the second on the given node.
    uint64_t generation() const { return generation_; }
    uint64_t generation(NodeIndex node) const { return node_generation_[node]; }

    // Rebuilds everything from the records alone, and describes each difference.
    std::vector<std::string> audit() const;

private:
    friend struct LedgerSaboteur;  // tests damage the derived state to prove the audit

    void make_room(const Allocation& allocation);
    void keep_a_slot_free();
    bool slots_are_distinct() const;
    void enter(const Booking& booking) noexcept;
    void leave(const Booking& booking) noexcept;
    // Adds to the cluster-wide totals, or with a sign of -1 takes from them.
    void tally(const NodeJob& node_job, const Shape& shape, int64_t sign) noexcept;
    void recount(NodeIndex node) noexcept;
    NodeJob node_job_of(const Booking& booking, uint32_t holding) const noexcept;
    template <typename Change>
    bool amend(JobId id, Change change) noexcept;

    Cluster cluster_;
    std::unordered_map<JobId, Booking> bookings_;
    uint32_t slot_count_ = 0;
    std::vector<Slot> free_slots_;  // has capacity for every slot, so release() never allocates
    std::vector<std::vector<NodeJob>> node_jobs_;
    std::vector<NodeLoad> loads_;
    Counters counters_;
    NodeClasses node_classes_;
    GpuUse gpu_use_;
    std::map<GresType, GpuTotals> gpu_totals_;  // has an entry for the GPU model of every node
    uint32_t whole_block_jobs_ = 0;
    uint64_t generation_ = 0;
    std::vector<uint64_t> node_generation_;
};

// A value for each job, indexed by slot. It is valid until a job is added to the ledger.
template <typename T>
class BySlot {
public:
    explicit BySlot(const Ledger& ledger) : notes_(ledger.slot_count()) {}
    decltype(auto) operator[](Slot slot) { return notes_[static_cast<uint32_t>(slot)]; }
    T operator[](Slot slot) const { return notes_[static_cast<uint32_t>(slot)]; }

private:
    std::vector<T> notes_;
};

}  // namespace ledger
