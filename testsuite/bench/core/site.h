// Large, busy clusters for the benchmarks.
#pragma once

#include "core/plan/preempt.h"

namespace ledger::bench {

constexpr GresKind kGpu{1};
constexpr GresType kOld{1};
constexpr GresType kNew{2};

struct Plan {
    uint32_t nodes = 0;
    uint32_t jobs = 0;  // of one node each, placed on the nodes in turn
    uint32_t sockets = 2;
    Topology::Kind topology = Topology::Kind::kFlat;
    bool weighted = false;  // every node has a weight of its own
    uint32_t cores = 64;
    uint32_t gpus = 8;

    bool operator==(const Plan&) const = default;
};

// Jobs hold about three quarters of the cores, and half of the GPUs.
struct BusySite : NodeContext {
    explicit BusySite(const Plan& plan);

    uint64_t precedence(NodeIndex node) const override {
        return plan.weighted ? node * uint64_t{7919} % plan.nodes : 0;
    }
    Scope scope() const { return {ledger, topology, *this, all_nodes, Time{0}}; }

    Plan plan;
    Ledger ledger;
    Topology topology;
    NodeSet all_nodes;
    std::vector<Victim> victims;  // every job
};

// Keeps the last site, because building one takes longer than measuring on it.
BusySite& site_for(const Plan& plan);
Cluster cluster_for(const Plan& plan);
// A job with one core and one GPU on each of its nodes.
Record small_job(JobId id, NodeIndex first, uint32_t nodes);

// These make one whole decision, and say whether the job was given room.
using Decision = bool (*)(const BusySite&, const Request&);
bool decide_now(const BusySite& site, const Request& request);
bool decide_when(const BusySite& site, const Request& request);
bool decide_victims(const BusySite& site, const Request& request);

}  // namespace ledger::bench
