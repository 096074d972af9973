// How many jobs each core has: the ledger's count of it, and its use in placing jobs that share.
#include <random>

#include "unit/core/examples.h"

namespace ledger::test {
namespace {

const Request kSharing{.partition = "p", .oversubscribe = OverSubscribe::kYes};

// Counts one core and one job at a time.
uint32_t cores_with_at_most(const Ledger& ledger, uint32_t most_jobs) {
    uint32_t cores = 0;
    for (uint32_t core = 0; core < ledger.cluster().shape(0).cores(); ++core) {
        uint32_t jobs = 0;
        ledger.for_each_record([&](const Record& record) {
            if (record.suspended) return;
            if (record.whole_node || record.allocation.cores(0).test(core)) ++jobs;
        });
        if (jobs <= most_jobs) ++cores;
    }
    return cores;
}

TEST(Depth, CountsFollowAnySeriesOfChanges) {
    std::mt19937 random(1);
    Ledger ledger = cluster_of(1, machine(1, 150)).ledger;
    for (uint32_t step = 0; step < 1500; ++step) {
        // Ever more jobs, on ever higher cores, so that the counts outgrow their room.
        const JobId id{1 + static_cast<uint32_t>(random() % (1 + step / 25))};
        if (const auto change = random() % 16; change < 10) {
            Record record{.id = id, .whole_node = random() % 40 == 0};
            const CoreMask cores = CoreMask::range(random() % (1 + step / 12), 1 + random() % 40);
            record.allocation.add(0, 1, {}, cores, {});
            ledger.add(std::move(record));
        } else if (change < 13) {
            ledger.release(id);
        } else if (change < 15) {
            ledger.set_suspended(id, random() % 2 == 0);
        } else {
            ledger.set_hardware(0, machine(1, 50 + random() % 150));
        }
        for (uint32_t depth = 0; depth < kCountedDepths; ++depth) {
            ASSERT_EQ(ledger.counters().open_cores[depth][0], cores_with_at_most(ledger, depth))
                << "step " << step << ", depth " << depth;
        }
    }
    EXPECT_TRUE(ledger.audit().empty());
}

// Nodes of one core, each with the given number of sharing jobs on it.
World stacked(const std::vector<uint32_t>& jobs, uint32_t jobs_per_core) {
    World world = cluster_of(jobs.size(), machine(1, 1), {}, {{"p", 0, jobs_per_core}});
    for (NodeIndex node = 0; node < jobs.size(); ++node) {
        Allocation allocation;
        allocation.add(node, 1, {}, CoreMask::range(0, 1), {});
        for (uint32_t job = 0; job < jobs[node]; ++job) world.book(kSharing, allocation);
    }
    return world;
}

TEST(Depth, AJobJoinsTheFewestOthers) {
    EXPECT_EQ(placed(stacked({3, 2, 1, 3}, 4), kSharing), "2:0");
    EXPECT_EQ(placed(stacked({4, 3, 4}, 4), kSharing), "1:0");
    EXPECT_EQ(placed(stacked({4, 4}, 4), kSharing), "refused");
    EXPECT_EQ(placed(stacked({20, 9, 5}, 32), kSharing), "2:0");
    EXPECT_EQ(placed(stacked({32, 20}, 32), kSharing), "1:0");
}

TEST(Depth, OnlyJobsOfThePartitionCountTowardsItsLimit) {
    // The ids of the two others have the mean of ours.
    World world = cluster_of(1, machine(1, 1), {}, {{"a", 0, 2}, {"p", 0, 2}, {"b", 0, 2}});
    world.start({.partition = "a", .oversubscribe = OverSubscribe::kYes});
    world.start({.partition = "b", .oversubscribe = OverSubscribe::kYes});
    EXPECT_EQ(placed(world, kSharing), "0:0");
    world.start(kSharing);
    EXPECT_EQ(placed(world, kSharing), "0:0");
    world.start(kSharing);
    EXPECT_EQ(placed(world, kSharing), "refused");
}

TEST(Depth, CrowdedNodesAreNotRead) {
    constexpr uint32_t kNodes = 640;
    std::vector<uint32_t> jobs(kNodes, 3);
    jobs[77] = 2;
    const World world = stacked(jobs, 4);
    const Scope scope = world.scope();
    Placer placer(scope, kSharing);
    const auto placement = placer.place({});
    ASSERT_TRUE(placement);
    EXPECT_EQ(placement->assignments.at(0).node, 77U);
    EXPECT_LT(placer.budget().spent(), kNodes / 10 * work::kCheckCounts);
}

TEST(Depth, JobsThatWouldBeSuspendedDoNotRuleANodeOut) {
    World world = cluster_of(2, machine(1, 1), {.gang = true, .preempt_by_partition = true},
                             {{"low", 1, 8, PreemptMode::kSuspend}, {"p", 2, 4}});
    world.start(
        {.partition = "p", .oversubscribe = OverSubscribe::kYes, .required = set_of(2, {0})});
    for (int job = 0; job < 5; ++job) {
        world.start(
            {.partition = "low", .oversubscribe = OverSubscribe::kYes, .required = set_of(2, {1})});
    }
    EXPECT_EQ(placed(world, kSharing), "1:0");
}

}  // namespace
}  // namespace ledger::test
