// Choices that Slurm's manual leaves open.
#include <gtest/gtest.h>

#include "unit/core/world.h"

namespace ledger::test {
namespace {

Hardware node_with(uint32_t cores, uint32_t gpus, GresType model = GresType::kAny) {
    Pool pool{.kind = kGpu, .units = {{model, gpus}}, .is_gpu = true};
    return {.cores_per_socket = cores, .memory = {64000}, .pools = {pool}};
}

Request gpu_job(uint32_t cpus, GresType model = GresType::kAny) {
    return {.tasks = 1,
            .cpus_per_task = cpus,
            .gres = {{.kind = kGpu, .type = model, .is_gpu = true, .per_node = 1}}};
}

NodeIndex node_for(const World& world, const Request& request) {
    return world.place(request).value()[0].node;
}

void name_hardware(World& world, JobId id) {
    Record record = *world.ledger.find(id);
    record.names_hardware = true;
    world.ledger.add(record);
}

TEST(Score, LeavesEachFreeGpuTheCpusThatRunningJobsUseWithOne) {
    World world({node_with(16, 4), node_with(64, 4)});
    world.start(gpu_job(4));
    EXPECT_EQ(node_for(world, gpu_job(4)), 0U);
    EXPECT_EQ(node_for(world, gpu_job(10)), 1U);
}

TEST(Score, PacksGpuNodesOnceManyJobsShowThatNobodyWantsTheGpus) {
    World world({node_with(16, 4), node_with(16, 4), node_with(16, 4)});
    Request pinned{.required = NodeSet(3), .tasks = 1};
    pinned.required.set(0);
    const Request half{.tasks = 1, .cpus_per_task = 8};
    world.start(pinned);
    pinned.cpus_per_task = 7;
    const JobId wide = world.start(pinned);
    EXPECT_EQ(node_for(world, half), 1U);

    world.ledger.release(wide);
    pinned.cpus_per_task = 1;
    for (int job = 0; job < 7; ++job) world.start(pinned);
    EXPECT_EQ(node_for(world, half), 0U);
}

TEST(Score, SparesTheModelThatJobsAskForByName) {
    World world({node_with(16, 4, kNew), node_with(16, 4, kOld)});
    const JobId first = world.start(gpu_job(1, kNew));
    EXPECT_EQ(node_for(world, gpu_job(1)), 0U);
    name_hardware(world, first);
    EXPECT_EQ(node_for(world, gpu_job(1)), 1U);
    EXPECT_EQ(node_for(world, gpu_job(1, kNew)), 0U);
    world.context.weights[1] = 1;
    EXPECT_EQ(node_for(world, gpu_job(1)), 0U);
}

TEST(Score, StocksFollowJobsAndHardware) {
    World world({node_with(16, 4, kNew), node_with(16, 2, kOld)});
    const auto& stocks = world.ledger.gpu_totals();
    const JobId first = world.start(gpu_job(1, kNew));
    name_hardware(world, first);
    world.start(gpu_job(1, kNew));
    EXPECT_EQ(stocks.at(kNew), (GpuTotals{4, 2, 1}));
    world.ledger.set_hardware(0, node_with(16, 3, kOld));
    EXPECT_EQ(stocks.at(kNew), GpuTotals{});
    EXPECT_EQ(stocks.at(kOld), (GpuTotals{5, 2, 1}));
    EXPECT_TRUE(world.ledger.audit().empty());
    world.ledger.release(first);
    EXPECT_EQ(stocks.at(kOld), (GpuTotals{5, 1, 0}));
}

}  // namespace
}  // namespace ledger::test
