// Finds the idle GPUs that lack the CPUs or the memory to be used, and the jobs that took those.
#pragma once

#include "core/ledger/ledger.h"

namespace ledger {

struct Stranding {
    NodeIndex node = 0;
    uint32_t idle_gpus = 0;
    uint32_t gpus = 0;  // of those, the stranded ones
    // True if no job at all can use them. If false, a job smaller than the usual GPU job still can.
    bool unusable = false;
    bool lacks_cpus = false;
    bool lacks_memory = false;
    // The jobs that hold a greater part of what is lacking than of the node's GPUs.
    std::vector<const NodeJob*> causes{};
};

// `usual` gives the CPUs and memory that jobs on this cluster typically use with their GPUs.
std::vector<Stranding> find_stranded(const Ledger& ledger, const NodeSet& nodes,
                                     const GpuUse& usual);

}  // namespace ledger
