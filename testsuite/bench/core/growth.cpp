// How time and memory grow with the number of nodes and of running jobs.
#include <benchmark/benchmark.h>
#include <malloc.h>

#include "bench/core/site.h"

namespace ledger::bench {
namespace {

BusySite& site_of(const benchmark::State& state) {
    return site_for({static_cast<uint32_t>(state.range(0)), static_cast<uint32_t>(state.range(1))});
}

void sizes(benchmark::internal::Benchmark* benchmark) {
    benchmark->ArgNames({"nodes", "jobs"})->Unit(benchmark::kMicrosecond);
    benchmark->Args({1'000, 10'000})->Args({10'000, 10'000});
    benchmark->Args({10'000, 100'000})->Args({100'000, 100'000});
}

void decide(benchmark::State& state, Decision decision, const Request& request) {
    const BusySite& site = site_of(state);
    while (state.KeepRunning()) {
        if (!decision(site, request)) state.SkipWithError("the job found no room");
    }
}

Request small(uint32_t cpus) { return {.max_nodes = 1, .tasks = 1, .cpus_per_task = cpus}; }
Request mpi(uint32_t tasks_per_node) {
    return {.min_nodes = 64, .max_nodes = 64, .tasks_per_node = tasks_per_node};
}
Request gpu(uint32_t gpus, uint32_t cpus) {
    return {.tasks = 1, .cpus_per_task = cpus, .gres = {{kGpu, GresType::kAny, true, gpus}}};
}

BENCHMARK_CAPTURE(decide, place_small, decide_now, small(4))->Apply(sizes);
BENCHMARK_CAPTURE(decide, place_mpi, decide_now, mpi(16))->Apply(sizes);
BENCHMARK_CAPTURE(decide, place_gpu, decide_now, gpu(2, 8))->Apply(sizes);
BENCHMARK_CAPTURE(decide, forecast_small, decide_when, small(96))->Apply(sizes);
BENCHMARK_CAPTURE(decide, forecast_mpi, decide_when, mpi(128))->Apply(sizes);
BENCHMARK_CAPTURE(decide, forecast_gpu, decide_when, gpu(8, 96))->Apply(sizes);
BENCHMARK_CAPTURE(decide, preempt_small, decide_victims, small(96))->Apply(sizes);
BENCHMARK_CAPTURE(decide, preempt_mpi, decide_victims, mpi(128))->Apply(sizes);

void audit(benchmark::State& state) {
    const BusySite& site = site_of(state);
    while (state.KeepRunning()) {
        if (!site.ledger.audit().empty()) state.SkipWithError("the audit failed");
    }
}
BENCHMARK(audit)->Apply(sizes);

// Every stated limit at once.
void at_the_limits(benchmark::State& state, Decision decision, const Request& request) {
    const BusySite& site = site_for({.nodes = 100'000,
                                     .jobs = 1'000'000,
                                     .sockets = 8,
                                     .cores = kMaxCoresPerNode,
                                     .gpus = kMaxDevicesPerKind});
    while (state.KeepRunning()) {
        if (!decision(site, request)) state.SkipWithError("the job found no room");
    }
}
BENCHMARK_CAPTURE(at_the_limits, place, decide_now, gpu(16, 256))->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(at_the_limits, will_run, decide_when, gpu(64, 2048))
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(at_the_limits, preempt, decide_victims, gpu(64, 2048))
    ->Unit(benchmark::kMillisecond);

// Adds and releases jobs in batches, and times one half of that.
void book(benchmark::State& state, bool time_adding) {
    constexpr uint32_t kBatch = 1000;
    BusySite& site = site_of(state);
    const uint32_t first_id = site.plan.jobs + 1;
    std::vector<Record> records(kBatch);
    while (state.KeepRunningBatch(kBatch)) {
        state.PauseTiming();
        for (uint32_t job = 0; job < kBatch; ++job) {
            records[job] = small_job(JobId{first_id + job}, job * 7919 % site.plan.nodes, 1);
        }
        if (time_adding) state.ResumeTiming();
        for (Record& record : records) site.ledger.add(std::move(record));
        time_adding ? state.PauseTiming() : state.ResumeTiming();
        for (uint32_t job = 0; job < kBatch; ++job) site.ledger.release(JobId{first_id + job});
        if (time_adding) state.ResumeTiming();
    }
}
BENCHMARK_CAPTURE(book, add, true)->Apply(sizes);
BENCHMARK_CAPTURE(book, release, false)->Apply(sizes);

// With the allocator's own overhead.
double heap_bytes() {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

double bytes_per_job(const Plan& plan, uint32_t nodes_each) {
    Ledger ledger(cluster_for(plan));
    const double before = heap_bytes();
    for (uint32_t job = 0; job < plan.jobs; ++job) {
        ledger.add(small_job(JobId{job}, job * 7919 % (plan.nodes - nodes_each), nodes_each));
    }
    return (heap_bytes() - before) / plan.jobs;
}

void heap(benchmark::State& state) {
    constexpr Plan kPlan{.nodes = 10'000, .jobs = 10'000};
    constexpr uint32_t kWide = 64;
    while (state.KeepRunning()) {
        const double before = heap_bytes();
        const BusySite idle({.nodes = kPlan.nodes, .topology = Topology::Kind::kTree});
        state.counters["per_node"] = (heap_bytes() - before) / kPlan.nodes;
        const double narrow = bytes_per_job(kPlan, 1);
        const double per_job_node = (bytes_per_job(kPlan, kWide) - narrow) / (kWide - 1);
        state.counters["per_job_node"] = per_job_node;
        state.counters["per_job"] = narrow - per_job_node;
    }
}
BENCHMARK(heap)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ledger::bench

BENCHMARK_MAIN();
