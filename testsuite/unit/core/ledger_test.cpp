// The ledger's bookkeeping, its audit, and what is left when memory runs out.
#include "unit/core/examples.h"
#include "unit/core/failing_heap.h"

namespace ledger {

struct LedgerSaboteur {
    Ledger& ledger;

    Counters& counters() const { return ledger.counters_; }
    std::vector<NodeJob>& node_jobs(NodeIndex node) const { return ledger.node_jobs_[node]; }
    NodeLoad& load(NodeIndex node) const { return ledger.loads_[node]; }
    Booking& booking(uint32_t id) const { return ledger.bookings_.at(JobId{id}); }
    GpuUse& gpu_use() const { return ledger.gpu_use_; }
    uint32_t& whole_block_jobs() const { return ledger.whole_block_jobs_; }
};

namespace test {
namespace {

using Lines = std::vector<std::string>;

// Job 1 is on both nodes until 100, and job 2 on node 1 until 50.
World two_jobs() {
    World world = cluster_of(2, machine(2, 2, 1, {devices(kGpu, 2)}), {}, {{"p"}, {"q"}});
    const Request first{.partition = "p", .memory_basis = MemoryBasis::kPerNode, .memory = {300}};
    world.start(with_gres({.kind = kGpu, .per_node = 1}, on_nodes(2, first)), {100});
    world.occupy(1, 2, 2, {50});
    return world;
}

std::string counters_of(const Ledger& ledger, NodeIndex node) {
    const Counters& counters = ledger.counters();
    std::ostringstream out;
    out << counters.idle_cores(node) << " cores, " << counters.free_memory[node] << " MiB, "
        << counters.free_gpus[node] << " GPUs, " << counters.running_jobs[node] << " jobs";
    return out.str();
}

CoreMask cores_on(NodeIndex node) { return CoreMask::range(node, node % 3 * 70); }
std::vector<GresHold> gres_on(NodeIndex node) {
    return std::vector<GresHold>(node % 4, {kGpu, GresType::kAny, node});
}

Allocation of_unlike_nodes(NodeIndex count) {
    Allocation allocation;
    for (NodeIndex node = 0; node < count; ++node) {
        allocation.add(node, 1, {node}, cores_on(node), gres_on(node));
    }
    return allocation;
}

TEST(Allocation, KeepsEachNodeAsItGrowsAndShrinks) {
    for (const NodeIndex count : {0, 1, 2, 50}) {
        Allocation shrunk = of_unlike_nodes(count);
        Allocation copy = shrunk;
        shrunk.shrink_to_fit();
        EXPECT_EQ(shrunk, copy);
        copy.add(count, 1, {count}, cores_on(count), gres_on(count));
        EXPECT_EQ(copy, of_unlike_nodes(count + 1));
        ASSERT_EQ(shrunk.size(), count);
        for (NodeIndex node = 0; node < count; ++node) {
            EXPECT_EQ(shrunk[node].memory.count, node);
            EXPECT_EQ(shrunk.cores(node), cores_on(node));
            EXPECT_TRUE(std::ranges::equal(shrunk.gres(node), gres_on(node)));
        }
    }
}

TEST(Allocation, DiffersByOneNodeCoreOrDevice) {
    const auto with_last = [](uint32_t core, uint64_t devices) {
        Allocation allocation = of_unlike_nodes(5);
        const GresHold gpu{kGpu, GresType::kAny, devices};
        allocation.add(5, 1, {}, CoreMask::range(core, 1), {&gpu, 1});
        return allocation;
    };
    EXPECT_EQ(with_last(0, 1), with_last(0, 1));
    EXPECT_NE(with_last(0, 1), with_last(1, 1));
    EXPECT_NE(with_last(0, 1), with_last(0, 2));
    EXPECT_NE(with_last(0, 1), of_unlike_nodes(5));
    EXPECT_NE(of_unlike_nodes(5), Allocation{});
}

TEST(Ledger, CountersFollowEveryChange) {
    Ledger ledger = two_jobs().ledger;
    EXPECT_EQ(counters_of(ledger, 1), "1 cores, 700 MiB, 1 GPUs, 2 jobs");
    EXPECT_EQ(ledger.gpu_use(), (GpuUse{2, 2, 600}));
    EXPECT_EQ(ledger.counters().next_release[1].seconds, 50);
    ledger.set_end(JobId{2}, {150});
    EXPECT_EQ(ledger.counters().next_release[1].seconds, 100);
    ledger.set_suspended(JobId{1}, true);
    EXPECT_EQ(counters_of(ledger, 1), "2 cores, 700 MiB, 1 GPUs, 1 jobs");
    ledger.release(JobId{1});
    EXPECT_EQ(counters_of(ledger, 1), "2 cores, 1000 MiB, 2 GPUs, 1 jobs");
    EXPECT_EQ(ledger.gpu_use(), GpuUse{});
}

TEST(Ledger, OnlyTheNodesOfAChangeGetANewGeneration) {
    Ledger ledger = two_jobs().ledger;
    const std::array before{ledger.generation(), ledger.generation(0), ledger.generation(1)};
    EXPECT_FALSE(ledger.release(JobId{9}) || ledger.set_end(JobId{9}, {1}) ||
                 ledger.set_suspended(JobId{9}, true));
    EXPECT_EQ(ledger.generation(), before[0]);
    ledger.release(JobId{2});
    EXPECT_GT(ledger.generation(), before[0]);
    EXPECT_EQ(ledger.generation(0), before[1]);
    EXPECT_GT(ledger.generation(1), before[2]);
}

TEST(Ledger, ANodeMayShrinkUnderItsJobs) {
    World world = two_jobs();
    world.ledger.set_hardware(1, {.cores_per_socket = 2, .memory = {200}});
    EXPECT_EQ(counters_of(world.ledger, 1), "1 cores, 0 MiB, 0 GPUs, 2 jobs");
    EXPECT_EQ(world.ledger.audit(), Lines{});
    EXPECT_EQ(text_of(world.place({.required = set_of(2, {1})})), "1:1");
}

TEST(Ledger, RefusesRecordsThatMakeNoSense) {
    World world = two_jobs();
    Allocation allocation;
    allocation.add(2, 1, {}, CoreMask::range(0, 1), {});
    EXPECT_THROW(allocation.add(2, 1, {}, {}, {}), std::invalid_argument);
    EXPECT_THROW(world.ledger.add(record_of(JobId{1}, {}, allocation, kNever)), std::out_of_range);
    EXPECT_EQ(world.ledger.find(JobId{1})->allocation.total_cpus(), 2U);
    EXPECT_EQ(world.ledger.audit(), Lines{});
}

Lines audit_after(void (*damage)(LedgerSaboteur)) {
    Ledger ledger = two_jobs().ledger;
    damage({ledger});
    return ledger.audit();
}

TEST(Audit, FindsWrongCounters) {
    const Lines found{"the counters of node 1 are wrong"};
    EXPECT_EQ(audit_after([](auto) {}), Lines{});
    EXPECT_EQ(audit_after([](auto s) { ++s.counters().open_cores[0][1]; }), found);
    EXPECT_EQ(audit_after([](auto s) { ++s.counters().open_cores[3][1]; }), found);
    EXPECT_EQ(audit_after([](auto s) { s.load(1).add(s.node_jobs(1)[0]); }), found);
    EXPECT_EQ(audit_after([](auto s) { ++s.counters().free_memory[1]; }), found);
    EXPECT_EQ(audit_after([](auto s) { ++s.counters().free_gpus[1]; }), found);
    EXPECT_EQ(audit_after([](auto s) { ++s.counters().running_jobs[1]; }), found);
    EXPECT_EQ(audit_after([](auto s) { s.counters().next_release[1] = {1}; }), found);
}

TEST(Audit, FindsWrongTimelines) {
    const Lines found{"the timeline of node 1 is wrong"};
    EXPECT_EQ(audit_after([](auto s) { s.node_jobs(1).pop_back(); }), found);
    EXPECT_EQ(audit_after([](auto s) { s.node_jobs(1).push_back(s.node_jobs(0)[0]); }), found);
    EXPECT_EQ(audit_after([](auto s) { std::swap(s.node_jobs(1)[0], s.node_jobs(1)[1]); }), found);
    EXPECT_EQ(audit_after([](auto s) { s.node_jobs(1)[1].end = {99}; }), found);
    EXPECT_EQ(audit_after([](auto s) { s.node_jobs(1)[1].holding = 0; }), found);
    EXPECT_EQ(audit_after([](auto s) { s.node_jobs(1)[1].booking = &s.booking(2); }), found);
    EXPECT_EQ(audit_after([](auto s) { ++s.node_jobs(1)[1].cores; }), found);
    EXPECT_EQ(audit_after([](auto s) { ++s.node_jobs(1)[1].gpus; }), found);
    EXPECT_EQ(audit_after([](auto s) { s.node_jobs(1)[1].slot = s.node_jobs(1)[0].slot; }), found);
}

TEST(Audit, FindsWrongSlots) {
    const auto found = [](const Lines& lines) {
        return !lines.empty() && lines.front() == "a job has a wrong slot";
    };
    EXPECT_TRUE(found(audit_after([](auto s) { s.booking(1).slot = s.booking(2).slot; })));
    EXPECT_TRUE(found(audit_after([](auto s) { s.booking(1).slot = Slot{2}; })));
}

TEST(Ledger, ReusesTheSlotsOfReleasedJobs) {
    World world = two_jobs();
    Record record = *world.ledger.find(JobId{2});
    for (uint32_t id = 2; id < 10; ++id) {
        ASSERT_TRUE(world.ledger.release(JobId{id}));
        record.id = JobId{id + 1};
        world.ledger.add(record);
        EXPECT_EQ(world.ledger.audit(), Lines{});
    }
    EXPECT_EQ(world.ledger.slot_count(), 2U);
}

TEST(Audit, FindsWrongFilingAndTotals) {
    EXPECT_EQ(audit_after([](auto s) { s.booking(1).partition = PartitionId{1}; }),
              Lines{"job 1 is filed under the wrong ID or partition"});
    EXPECT_EQ(audit_after([](auto s) { s.booking(2).record.id = JobId{7}; }),
              Lines{"job 2 is filed under the wrong ID or partition"});
    const Lines totals{"the cluster-wide totals are wrong"};
    EXPECT_EQ(audit_after([](auto s) { ++s.gpu_use().memory; }), totals);
    EXPECT_EQ(audit_after([](auto s) { ++s.whole_block_jobs(); }), totals);
}

std::string state_of(const World& world) {
    std::string state = text_of(world);
    for (const NodeIndex node : {0, 1}) state += '\n' + counters_of(world.ledger, node);
    for (const std::string& difference : world.ledger.audit()) state += '\n' + difference;
    const Cluster& cluster = world.ledger.cluster();
    return state + '\n' + std::to_string(cluster.shape_count()) + " shapes, most NICs " +
           std::to_string(cluster.most_of(kNic));
}

// Fails each allocation of a change in turn; then the change is made again, with memory to spare.
void expect_all_or_nothing(const std::function<void(Ledger&)>& change) {
    World changed = two_jobs();
    const std::string before = state_of(changed);
    change(changed.ledger);
    const std::string after = state_of(changed);
    ASSERT_NE(before, after);
    for (size_t successes = 0;; ++successes) {
        World world = two_jobs();
        const bool failed = runs_out_of_memory(successes, [&] { change(world.ledger); });
        if (failed) {
            EXPECT_EQ(state_of(world), before) << "after " << successes << " allocations";
            change(world.ledger);
        }
        EXPECT_EQ(state_of(world), after) << "after " << successes << " allocations";
        if (failed) continue;
        EXPECT_GT(successes, 0U);
        return;
    }
}

TEST(OutOfMemory, AddingAJobIsAllOrNothing) {
    const Request request = on_nodes(2, {.partition = "a partition that is new to the ledger"});
    const Allocation allocation = two_jobs().place(request).value();
    for (const JobId id : {JobId{1}, JobId{3}}) {
        expect_all_or_nothing(
            [&](Ledger& ledger) { ledger.add(record_of(id, request, allocation, {70})); });
    }
}

TEST(OutOfMemory, ChangingHardwareIsAllOrNothing) {
    const Hardware hardware = machine(4, 40, 2, {devices(kNic, 4, 4), devices(kGpu, 8, 4)});
    expect_all_or_nothing([&](Ledger& ledger) { ledger.set_hardware(1, hardware); });
}

}  // namespace
}  // namespace test
}  // namespace ledger
