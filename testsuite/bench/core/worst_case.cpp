// Single decisions on 10,000 nodes, for requests that are built to make the search explode.
#include <benchmark/benchmark.h>

#include <ctime>

#include "bench/core/site.h"

namespace ledger::bench {
namespace {

using Kind = Topology::Kind;

Request on_nodes(uint32_t count, Request request) {
    request.min_nodes = request.max_nodes = request.wanted_nodes = count;
    return request;
}

// Tasks and two kinds of GPU, whose totals the nodes can only just meet together.
Request two_types(uint32_t nodes) {
    const std::vector<GresWant> gpus{{kGpu, kOld, true, nodes * 7 / 2, 0, 0, 0, 6},
                                     {kGpu, kNew, true, nodes * 7 / 2, 0, 0, 0, 6}};
    return on_nodes(nodes, {.tasks = nodes * 46, .gres = gpus, .enforce_binding = true});
}

struct Case {
    const char* name;
    Request request;
    Kind topology = Kind::kFlat;
    uint32_t sockets = 2;
    bool weighted = false;
};

std::vector<Case> cases() {
    const GresWant by_task{.kind = kGpu, .is_gpu = true, .per_task = 1};
    const GresWant by_socket{.kind = kGpu, .is_gpu = true, .per_socket = 1};
    const GresWant many{.kind = kGpu, .is_gpu = true, .per_job = 3000};
    Request in_line = two_types(500);
    in_line.contiguous = true;
    Request few_switches = two_types(100);
    few_switches.max_switches = 20;
    Request listed = two_types(2000);
    for (uint32_t count = 2000; count > 0; --count) listed.node_counts.push_back(count);
    return {
        {"listed_counts", listed},
        {"two_types", two_types(100)},
        {"two_types_wide", two_types(2000)},
        {"two_types_contiguous", in_line},
        {"whole_cluster", {.tasks = 10'000 * 128}},
        {"weights", two_types(100), Kind::kFlat, 2, true},
        {"tree", two_types(12), Kind::kTree},
        {"tree_switches", few_switches, Kind::kTree},
        {"tree_wide", on_nodes(5000, {.tasks = 5000 * 40}), Kind::kTree},
        {"tree_weights", few_switches, Kind::kTree, 2, true},
        {"block", two_types(200), Kind::kBlock},
        {"segments", on_nodes(4000, {.segment_size = 8, .tasks = 4000 * 40}), Kind::kBlock},
        {"zones_by_task",
         {.tasks = 64, .cpus_per_task = 9, .gres = {by_task}, .enforce_binding = true},
         Kind::kFlat,
         8},
        {"zones_by_job", on_nodes(500, {.tasks = 20'000, .gres = {many}, .enforce_binding = true}),
         Kind::kFlat, 8},
        {"zones_two_types", two_types(100), Kind::kFlat, 8},
        {"zones_tasks_by_socket",
         {.tasks = 4000, .tasks_per_socket = 3, .gres = {many}, .enforce_binding = true},
         Kind::kFlat,
         8},
        {"gpus_by_socket", on_nodes(100, {.tasks = 5000, .gres = {by_socket}}), Kind::kFlat, 4},
    };
}

void measure(benchmark::State& state, const Case& hard, Decision decision) {
    const BusySite& site = site_for({10'000, 40'000, hard.sockets, hard.topology, hard.weighted});
    while (state.KeepRunning()) {
        const std::clock_t start = std::clock();
        const std::string outcome = decision(site, hard.request) ? "placed" : "refused";
        const bool too_slow = std::clock() - start > CLOCKS_PER_SEC / 10;
        state.SetLabel(too_slow ? outcome + ", OVER THE LIMIT of 100 ms" : outcome);
    }
}

[[maybe_unused]] const bool kRegistered = [] {
    for (const Case& hard : cases()) {
        for (const auto& [verb, decision] : {std::pair("place", &decide_now),
                                             {"forecast", &decide_when},
                                             {"preempt", &decide_victims}}) {
            const std::string name = std::string("worst/") + hard.name + '/' + verb;
            benchmark::RegisterBenchmark(name.c_str(), measure, hard, decision)
                ->Iterations(1)
                ->Unit(benchmark::kMillisecond);
        }
    }
    return true;
}();

}  // namespace
}  // namespace ledger::bench
