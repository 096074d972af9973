// Breaks ties that Slurm's manual leaves open, in favour of what wastes least.
#pragma once

#include "core/fit/node_fit.h"

namespace ledger {

// The CPUs and memory that a GPU needs beside it to be of use, going by the jobs that hold GPUs.
struct GpuNeeds {
    explicit GpuNeeds(const GpuUse& use);

    double cpus = 1;
    double gpus_per_cpu = 1;
    double gpus_per_mebibyte = 0;  // 0 if they hold no memory
};

// What a node has left.
struct Leftover {
    uint32_t cpus = 0;
    Mebibytes memory{};
    uint32_t gpus = 0;

    Leftover less(const Footprint& footprint) const {
        return {static_cast<uint32_t>(sub_sat(cpus, footprint.cpus)), memory - footprint.memory,
                static_cast<uint32_t>(sub_sat(gpus, footprint.gpus))};
    }
};

// How many of the free GPUs lack the CPUs or memory that they need, in fractions of a GPU.
double stranded_gpus(const Leftover& leftover, const GpuNeeds& gpu_needs);

// Made once for a decision, from the running jobs, and asked about every candidate node.
class WasteScorer {
public:
    explicit WasteScorer(const Ledger& ledger);

    // The GPUs that `footprint` takes away from later jobs: those that it strands, and those of a
    // scarce model. It is counted in eighths of a GPU, from an offset that keeps it positive.
    uint64_t lost_gpus(const Leftover& before, const Footprint& footprint,
                       GresType gpu_model) const;

private:
    // The fraction of a GPU model that jobs which name hardware would hold on a full cluster.
    struct Scarcity {
        GresType model;
        double part;
    };

    double scarcity_of(GresType model) const;

    GpuNeeds gpu_needs_;
    // Where many jobs run and none uses a GPU, room kept for GPUs only breaks up whole nodes.
    bool gpus_in_demand_;
    std::vector<Scarcity> scarcities_;
};

}  // namespace ledger
