// What the jobs of one node hold together. A change costs the same however many jobs there are.
#pragma once

#include <array>
#include <vector>

#include "core/ledger/node_job.h"
#include "core/model/shape.h"

namespace ledger {

// The ledger counts the cores with at most n running jobs for each depth n below this.
constexpr uint32_t kCountedDepths = 4;

class NodeLoad {
public:
    // Allocates ahead, so that add() and remove() need not for this many jobs and words of cores.
    void make_room(size_t jobs, size_t words);
    void add(const NodeJob& node_job) noexcept { change(node_job, 1); }
    void remove(const NodeJob& node_job) noexcept { change(node_job, -1); }

    // Entry n is the number of cores that have at most n running jobs.
    std::array<uint32_t, kCountedDepths> open_cores(const Shape& shape) const noexcept;
    // One word of the cores that have this many running jobs, or more.
    uint64_t cores_with_at_least(uint32_t jobs, uint32_t word) const noexcept;
    // Whether no running job oversubscribes, and whether all do and are in the given partition.
    bool none_oversubscribe() const { return unshared_jobs_ == running_jobs_; }
    bool all_share_in(PartitionId partition) const noexcept;
    Mebibytes memory() const { return {memory_}; }
    uint64_t gpus() const { return gpus_; }
    uint32_t running_jobs() const { return running_jobs_; }

    bool operator==(const NodeLoad& other) const;

private:
    void change(const NodeJob& node_job, int64_t sign) noexcept;
    uint64_t digit(uint32_t word, uint32_t place) const noexcept;

    // The number of jobs on each core, in binary: for each word of cores, one mask for each digit.
    std::vector<uint64_t> digits_;
    uint64_t memory_ = 0;  // MiB
    uint64_t gpus_ = 0;
    // Sums over the partition ids of the sharing jobs. Together they show if all ids are equal.
    uint64_t partition_sum_ = 0;
    uint64_t partition_square_sum_ = 0;
    uint32_t running_jobs_ = 0;
    uint32_t whole_node_jobs_ = 0;  // running; not in digits_, as the node's cores can change
    uint32_t unshared_jobs_ = 0;
    uint32_t sharing_jobs_ = 0;
    uint16_t words_ = 0;
    uint16_t places_ = 0;
};

}  // namespace ledger
