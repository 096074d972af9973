// The ledger's entry for one job. It holds values only: nothing here points into slurmctld.
#pragma once

#include <string>

#include "core/model/allocation.h"
#include "core/model/request.h"

namespace ledger {

struct Record {
    JobId id{};
    std::string partition{};
    OverSubscribe oversubscribe = OverSubscribe::kNo;
    bool whole_node = false;      // it holds every core, specialized ones too
    bool whole_block = false;     // no other job may enter its blocks
    bool suspended = false;       // it keeps its memory and GRES, and gives up its cores
    bool names_hardware = false;  // it named a type of GRES or a feature of its nodes
    Time end = kNever;
    Allocation allocation{};

    bool operator==(const Record&) const = default;
};

}  // namespace ledger
