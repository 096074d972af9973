// Will-run tests, preemption and reservations.
#include "core/plan/assign.h"
#include "core/plan/preempt.h"
#include "core/plan/reserve.h"
#include "core/plan/will_run.h"
#include "unit/core/examples.h"

namespace ledger::test {
namespace {

std::string start_of(const World& world, const Request& request, StartWindow start_window = {{0}}) {
    const Scope scope = world.scope();
    Placer placer(scope, request);
    const auto placement = will_run(placer, start_window);
    if (!placement) return "never";
    return text_of(assign(placer, *placement)) + " at " +
           std::to_string(placement->view.time.seconds);
}

TEST(WillRun, IsTheMomentThatMakesRoom) {
    World world = cluster_of(2, machine(1, 2));
    world.occupy(0, 0, 1, {100});
    const JobId last = world.occupy(0, 1, 1, {400});
    world.occupy(1, 0, 2, {300});
    EXPECT_EQ(start_of(world, {}), "0:0 at 100");
    EXPECT_EQ(start_of(world, {.cpus_per_task = 2}), "1:0-1 at 300");
    EXPECT_EQ(start_of(world, {.tasks = 4}), "0:0-1 1:0-1 at 400");
    EXPECT_EQ(start_of(world, {}, {{150}}), "0:0 at 150");
    EXPECT_EQ(start_of(world, {}, {{0}, {99}}), "never");
    world.ledger.set_end(last, {200});
    EXPECT_EQ(start_of(world, {.cpus_per_task = 2}), "0:0-1 at 200");
    world.ledger.set_end(last, kNever);
    EXPECT_EQ(start_of(world, {.tasks = 4}), "never");
}

TEST(WillRun, IsExactLongAfterTheTotalsWouldDo) {
    World world = cluster_of(40, machine(1, 1));
    for (NodeIndex node = 0; node < 40; ++node) {
        world.occupy(node, 0, 1, {node % 2 == 0 ? 1 + node : 100 + node});
    }
    EXPECT_EQ(start_of(world, on_nodes(2, {.contiguous = true})), "0:0 1:0 at 101");
}

TEST(WillRun, WithItsBudgetSpentItStridesAndWhenOverdrawnGoesToTheLastEnd) {
    World world = cluster_of(40, machine(1, 1));
    for (NodeIndex node = 0; node < 40; ++node) {
        world.occupy(node, 0, 1, {node == 0 || node == 2 ? 1 : 100 + node});
    }
    const Request request = on_nodes(2, {.contiguous = true});
    const Scope scope = world.scope();
    const auto start_after = [&](uint64_t steps, Time last) {
        Placer placer(scope, request);
        placer.budget().spend(steps);
        return will_run(placer, {{0}, last}).value().view.time.seconds;
    };
    EXPECT_EQ(start_after(0, kNever), 101);
    EXPECT_EQ(start_after(30'000'001, kNever), 106);
    EXPECT_EQ(start_after(37'500'001, kNever), 139);
    EXPECT_EQ(start_after(37'500'001, {120}), 120);
}

TEST(WillRun, CountsTheEndOfTheWaitForSwitches) {
    World world = cluster_of(4, machine(1, 1));
    world.topology = layered(Topology::Kind::kTree, 4, {2, 4});
    world.occupy(0, 0, 1, {100});
    world.occupy(3, 0, 1, {200});
    EXPECT_EQ(start_of(world, on_nodes(2, {.max_switches = 1})), "0:0 1:0 at 100");
    EXPECT_EQ(start_of(world, on_nodes(2, {.max_switches = 1, .switch_wait_ends = {60}})),
              "1:0 2:0 at 60");
}

// Node 0 is idle, and nodes 1 to 4 come free at 50, 100, 100 and 100.
World staggered(Policy policy) {
    World world = cluster_of(5, machine(1, 1), policy);
    world.occupy(1, 0, 1, {50});
    for (const NodeIndex node : {2, 3, 4}) world.occupy(node, 0, 1, {100});
    return world;
}

TEST(WillRun, TakesTheNodesThatComeFreeLast) {
    World world = staggered({.minimize_waste = true});
    EXPECT_EQ(start_of(world, on_nodes(3)), "2:0 3:0 4:0 at 100");
    EXPECT_EQ(start_of(world, on_nodes(4)), "1:0 2:0 3:0 4:0 at 100");
    world.context.weights[4] = 1;
    EXPECT_EQ(start_of(world, on_nodes(3)), "1:0 2:0 3:0 at 100");
    EXPECT_EQ(start_of(staggered({.minimize_waste = false}), on_nodes(3)), "0:0 1:0 2:0 at 100");
}

TEST(WillRun, FollowsThePromisesThatAreOverByItsStart) {
    World world = staggered({.minimize_waste = true});
    world.context.backfill_plan = BackfillPlan(5);
    world.context.backfill_plan.promise(std::vector<NodeIndex>{1}, {{50}, {200}});
    world.context.backfill_plan.promise(std::vector<NodeIndex>{0}, {{900}, {1000}});
    EXPECT_EQ(start_of(world, {}, {{200}}), "1:0 at 200");
    EXPECT_EQ(start_of(world, {}, {{1000}}), "0:0 at 1000");
}

TEST(WillRun, SavesAnIdleNodeThatWasEvaluatedBeforeTheStartWasKnown) {
    const World world = staggered({.plan_on_busy_nodes = true, .minimize_waste = false});
    EXPECT_EQ(start_of(world, on_nodes(3), {}), "1:0 2:0 3:0 at 100");
    EXPECT_EQ(start_of(world, on_nodes(5), {}), "0:0 1:0 2:0 3:0 4:0 at 100");
}

using Indices = std::vector<size_t>;

std::optional<Indices> victims_of(const World& world, const Request& request,
                                  const std::vector<Victim>& candidates) {
    const Scope scope = world.scope();
    Placer placer(scope, request);
    const auto result = preempt(placer, candidates);
    return result ? std::optional(result->victims) : std::nullopt;
}

TEST(Preempt, TakesTheFewestJobsOfTheLowestRank) {
    World world = cluster_of(2, machine(1, 4));
    std::vector<Victim> all{{{world.occupy(0, 0, 2)}},
                            {{world.occupy(0, 2, 2)}},
                            {{world.occupy(1, 0, 3)}},
                            {{world.occupy(1, 3, 1)}}};
    EXPECT_EQ(victims_of(world, {}, all), Indices{3});
    EXPECT_EQ(victims_of(world, {.cpus_per_task = 3}, all), Indices{2});
    all[2].rank = 1;
    EXPECT_EQ(victims_of(world, {.cpus_per_task = 3}, all), (Indices{0, 1}));
    EXPECT_EQ(victims_of(world, {.cpus_per_task = 5}, all), std::nullopt);
    EXPECT_EQ(victims_of(world, {}, {}), std::nullopt);
}

TEST(Preempt, TakesTheSwitchWithTheFewestVictims) {
    World world = cluster_of(4, machine(1, 2));
    world.topology = layered(Topology::Kind::kTree, 4, {2, 4});
    std::vector<Victim> all;
    for (const NodeIndex node : {0, 1}) {
        for (const uint32_t core : {0, 1}) all.push_back({{world.occupy(node, core, 1)}});
    }
    for (const NodeIndex node : {2, 3}) all.push_back({{world.occupy(node, 0, 2)}});
    EXPECT_EQ(victims_of(world, on_nodes(2, {.tasks = 4}), all), (Indices{4, 5}));
}

TEST(Preempt, AHeavierNodeIsBetterThanAFurtherVictim) {
    World world = cluster_of(2, machine(1, 2));
    world.context.weights = {{0, 1}, {1, 2}};
    std::vector<Victim> all{
        {{world.occupy(0, 0, 1)}}, {{world.occupy(0, 1, 1)}}, {{world.occupy(1, 0, 2)}}};
    EXPECT_EQ(victims_of(world, {.cpus_per_task = 2}, all), Indices{2});
    EXPECT_EQ(victims_of(world, {}, all).value().at(0) / 2, 0U);
}

TEST(Preempt, WithItsBudgetSpentItStillSparesTheHighestRanks) {
    World world = cluster_of(1, machine(1, 4));
    std::vector<Victim> all;
    for (uint32_t core = 0; core < 4; ++core) {
        all.push_back({{world.occupy(0, core, 1)}, JobFate::kGone, 3 - core});
    }
    const Request request{.tasks = 2};
    const Scope scope = world.scope();
    Placer placer(scope, request);
    placer.budget().spend(kUnlimited);
    EXPECT_EQ(preempt(placer, all).value().victims, (Indices{2, 3}));
}

TEST(Preempt, WithItsBudgetSpentItStillEndsNoHigherRankForFewerJobs) {
    World world = cluster_of(8, machine(1, 4));
    std::vector<Victim> all;
    for (uint32_t core = 0; core < 4; ++core)
        all.push_back({{world.occupy(0, core, 1)}, JobFate::kGone, 1});
    for (NodeIndex node = 1; node < 8; ++node)
        all.push_back({{world.occupy(node, 0, 4)}, JobFate::kGone, 1 + node});
    const Request request{.tasks = 4};
    const Scope scope = world.scope();
    Placer placer(scope, request);
    placer.budget().spend(kUnlimited);
    EXPECT_EQ(preempt(placer, all).value().victims, (Indices{0, 1, 2, 3}));
}

TEST(Preempt, SuspendingFreesNoMemory) {
    World world = cluster_of(1, machine(1, 1));
    const Request large{.memory_basis = MemoryBasis::kPerNode, .memory = {600}};
    const std::vector<Victim> suspended{{{world.start(large)}, JobFate::kSuspended}};
    EXPECT_EQ(victims_of(world, {}, suspended), Indices{0});
    EXPECT_EQ(victims_of(world, large, suspended), std::nullopt);
}

TEST(Preempt, AForecastCanAssumeEveryVictimGone) {
    World world = cluster_of(1, machine(1, 2));
    const std::vector<Victim> all{{{world.occupy(0, 0, 1)}}};
    world.occupy(0, 1, 1, {50});
    const PreempteeSet preemptees = without(world.ledger, all);
    const Request request{.tasks = 2};
    const Scope scope = world.scope();
    Placer placer(scope, request);
    const Placement placement = will_run(placer, {}, &preemptees).value();
    EXPECT_EQ(placement.view.time.seconds, 50);
    EXPECT_EQ(placer.charge_of(placement).cpus, 2U);
}

// Core 1 of node 0 and cores 0 to 2 of node 1 are taken.
std::string reserved(const ReservationRequest& request, const Topology& topology = {}) {
    const World world = cluster_of(5, machine(1, 4));
    const auto taken = [](NodeIndex node) {
        return node == 0 ? CoreMask::range(1, 1) : CoreMask::range(0, node == 1 ? 3 : 0);
    };
    return text_of(reserve(world.ledger.cluster(), topology, request, world.nodes, taken));
}

TEST(Reserve, TakesNodesOrCores) {
    EXPECT_EQ(reserved({}), "");
    EXPECT_EQ(reserved({.nodes = 2}), "0: 1:");
    EXPECT_EQ(reserved({.nodes = 6}), "refused");
    EXPECT_EQ(reserved({.cores = {6}}), "0:0+2-3 1:3 2:0-1");
    EXPECT_EQ(reserved({.nodes = 2, .cores = {5}}), "0:0+2-3 2:0-1");
    EXPECT_EQ(reserved({.nodes = 2, .cores = {2, 4}}), "0:0+2 2:0-3");
    EXPECT_EQ(reserved({.nodes = 1, .cores = {2}, .first_cores = true}), "2:0-1");
    EXPECT_EQ(reserved({.cores = {17}}), "refused");
}

TEST(Reserve, FindsUnevenAndLaterNodesWhenItMust) {
    EXPECT_EQ(reserved({.nodes = 3, .cores = {11}}), "0:0+2-3 2:0-3 3:0-3");
    EXPECT_EQ(reserved({.nodes = 5, .cores = {15}}), "0:0+2-3 1:3 2:0-3 3:0-3 4:0-2");
    EXPECT_EQ(reserved({.nodes = 2, .cores = {8}}), "2:0-3 3:0-3");
    EXPECT_EQ(reserved({.nodes = 3, .cores = {2}}), "0:0 1:3 2:0");
}

TEST(Reserve, KeepsToTheTightestSwitch) {
    const Topology tree = layered(Topology::Kind::kTree, 5, {3, 5});
    EXPECT_EQ(reserved({.nodes = 2}, tree), "3: 4:");
    EXPECT_EQ(reserved({.nodes = 4}, tree), "0: 1: 2: 3:");
    const Topology unordered(Topology::Kind::kTree, {{0, 0, {4, 2}}}, 5);
    EXPECT_EQ(reserved({.nodes = 2}, unordered), "2: 4:");
}

}  // namespace
}  // namespace ledger::test
