#include "bench/core/site.h"

#include <random>

#include "core/plan/assign.h"
#include "core/plan/variants.h"
#include "core/plan/will_run.h"

namespace ledger::bench {
namespace {

GresType type_of(uint32_t gpu) { return gpu % 2 == 0 ? kOld : kNew; }

Topology topology_for(const Plan& plan) {
    if (plan.topology == Topology::Kind::kFlat) return {};
    std::vector<Domain> domains;
    uint32_t level = 0;
    for (const uint32_t size : {16U, 256U, plan.nodes}) {
        for (NodeIndex node = 0; node < plan.nodes; ++node) {
            if (node % size == 0) domains.push_back({level, size});
            domains.back().nodes.push_back(node);
        }
        ++level;
    }
    return {plan.topology, std::move(domains), plan.nodes};
}

}  // namespace

Cluster cluster_for(const Plan& plan) {
    Pool gpus{.kind = kGpu, .style = PoolStyle::kDevices, .is_gpu = true};
    for (uint32_t gpu = 0; gpu < plan.gpus; ++gpu) {
        gpus.units.push_back(
            {type_of(gpu), 1, {static_cast<uint16_t>(gpu * plan.sockets / plan.gpus)}});
    }
    const Hardware hardware{
        plan.sockets, plan.cores / plan.sockets, 2, {plan.cores * uint64_t{8000}}, {}, {}, {gpus}};
    Cluster cluster(plan.nodes);
    for (NodeIndex node = 0; node < plan.nodes; ++node) cluster.set_hardware(node, hardware);
    return cluster;
}

BusySite::BusySite(const Plan& wanted)
    : plan(wanted),
      ledger(cluster_for(plan)),
      topology(topology_for(plan)),
      all_nodes(NodeSet::all(plan.nodes)) {
    std::mt19937 random(1);
    const uint32_t slots = divide_up(plan.jobs, plan.nodes);
    for (uint32_t job = 0; job < plan.jobs; ++job) {
        const uint32_t slot = job / plan.nodes;
        CoreMask cores = CoreMask::range(slot, 1);
        for (uint32_t core = slot + slots; core < plan.cores; core += slots) {
            if (random() % 4 != 0) cores.set(core);
        }
        std::vector<GresHold> gpus;
        for (uint32_t gpu = slot; gpu < plan.gpus; gpu += slots) {
            if (random() % 2 != 0) gpus.push_back({kGpu, type_of(gpu), bit(gpu)});
        }
        Record record{.id = JobId{job + 1}, .end = {static_cast<int64_t>(1 + random() % 86'400)}};
        record.allocation.add(job % plan.nodes, 2 * cores.count(), Mebibytes{4000} * cores.count(),
                              cores, gpus);
        victims.push_back({{record.id}, JobFate::kGone, random() % 4});
        ledger.add(std::move(record));
    }
}

BusySite& site_for(const Plan& plan) {
    static std::unique_ptr<BusySite> site;
    if (!site || site->plan != plan) site = std::make_unique<BusySite>(plan);
    return *site;
}

Record small_job(JobId id, NodeIndex first, uint32_t nodes) {
    const GresHold gpu{kGpu, kOld, 1};
    Record record{.id = id, .end = {3600}};
    for (NodeIndex node = first; node < first + nodes; ++node) {
        record.allocation.add(node, 2, {1000}, CoreMask::range(0, 1), {&gpu, 1});
    }
    return record;
}

bool decide_now(const BusySite& site, const Request& request) {
    return try_variants(site.scope(), variants_of(request), {}, [](Placer& placer) {
        const auto placement = placer.place({});
        return placement && assign(placer, *placement).size() > 0;
    });
}

bool decide_when(const BusySite& site, const Request& request) {
    return try_variants(site.scope(), variants_of(request), {.time = kNever},
                        [](Placer& placer) { return will_run(placer, {}).has_value(); });
}

bool decide_victims(const BusySite& site, const Request& request) {
    return try_variants(site.scope(), variants_of(request), {.time = kNever},
                        [&](Placer& placer) { return preempt(placer, site.victims).has_value(); });
}

}  // namespace ledger::bench
