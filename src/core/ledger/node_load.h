// What the jobs of one node hold together. A change costs the same however many jobs there are.
#pragma once

#include <array>
#include <vector>

#include "core/ledger/record.h"
#include "core/model/shape.h"

namespace ledger {

// Cores are counted by how many running jobs they have, for this many depths: 0, 1 and so on.
constexpr uint32_t kCountedDepths = 4;

class NodeLoad {
public:
    // So that add() and remove() need no memory for this many jobs and words of cores.
    void make_room(size_t jobs, size_t words);
    void add(const Record& record, uint32_t holding, uint32_t gpus) noexcept;
    void remove(const Record& record, uint32_t holding, uint32_t gpus) noexcept;

    // Entry n is the number of cores that have at most n running jobs.
    std::array<uint32_t, kCountedDepths> open_cores(const Shape& shape) const noexcept;
    Mebibytes memory() const { return {memory_}; }
    uint64_t gpus() const { return gpus_; }
    uint32_t running_jobs() const { return running_jobs_; }

    bool operator==(const NodeLoad& other) const;

private:
    void change(const Record& record, uint32_t holding, uint32_t gpus, int64_t sign) noexcept;
    uint64_t digit(uint32_t word, uint32_t place) const noexcept;

    // The number of jobs on each core, in binary: for each word of cores, one mask for each digit.
    std::vector<uint64_t> digits_;
    uint64_t memory_ = 0;  // MiB
    uint64_t gpus_ = 0;
    uint32_t running_jobs_ = 0;
    uint32_t whole_node_jobs_ = 0;  // running, and not in the digits: the node's cores can change
    uint16_t words_ = 0;
    uint16_t places_ = 0;
};

}  // namespace ledger
