// A job as the ledger stores it: one Booking, and a NodeJob on each of its nodes.
#pragma once

#include "core/ledger/record.h"

namespace ledger {

// Numbers the ledger's jobs densely, so that a decision can keep notes on them in a small array.
// A job that is released passes its slot on.
enum class Slot : uint32_t {};

// A record as the ledger keeps it.
struct Booking {
    Slot slot{};
    PartitionId partition{};
    Record record;
};

// A job's presence on one node.
struct NodeJob {
    Time end;
    const Booking* booking = nullptr;
    uint32_t holding = 0;  // this node's place in the job's allocation
    uint16_t cores = 0;    // none while suspended
    uint16_t gpus = 0;
    Slot slot{};  // a copy of the booking's, which is costly to read

    const Record& record() const { return booking->record; }
    Mebibytes memory() const { return record().allocation[holding].memory; }
    bool operator==(const NodeJob&) const = default;
};

}  // namespace ledger
