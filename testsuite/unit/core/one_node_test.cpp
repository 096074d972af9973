// The ledger's classes of nodes, and the quick choice of one node that reads them.
#include <gtest/gtest.h>

#include <set>

#include "core/plan/assign.h"
#include "unit/core/generate.h"

namespace ledger::test {
namespace {

TEST(NodeClasses, ListEachNodeOnceUnderItsCounts) {
    constexpr uint32_t kNodes = 300;
    Dice dice(1);
    NodeClasses classes(kNodes);
    std::vector<NodeCounts> expected(kNodes);
    for (NodeIndex node = 0; node < kNodes; ++node) classes.set(node, {});
    for (uint32_t step = 1; step <= 5000; ++step) {
        // Some classes are large and some small, since the two are listed differently.
        const NodeIndex changed = dice.between(0, kNodes - 1);
        expected[changed] = {.idle_cores = dice.between(0, dice.one_in(2) ? 2 : 400)};
        classes.set(changed, expected[changed]);
        if (step % 50 != 0) continue;
        std::vector<uint32_t> visits(kNodes);
        std::set<uint32_t> seen;
        for (const NodeClasses::Id id : classes.in_use()) {
            ASSERT_TRUE(seen.insert(classes.counts(id).idle_cores).second);
            classes.for_each_node(id, [&](NodeIndex node) {
                visits[node] += classes.counts(id) == expected[node] ? 1 : 2;
                return true;
            });
        }
        ASSERT_EQ(visits, std::vector<uint32_t>(kNodes, 1));
    }
}

TEST(OneNode, IsNearlyAlwaysThatOfTheFullChoice) {
    uint32_t compared = 0;
    uint32_t others = 0;
    for (uint32_t seed = 0; seed < 600; ++seed) {
        Dice dice(seed);
        World world = random_world(dice, Scale::kLarge);
        for (uint32_t job = 0; job < 40; ++job) {
            const Request request = random_request(dice, world);
            const Scope scope = world.scope();
            Placer placer(scope, request);
            NodeEvaluator& evaluator = placer.evaluator();
            if (evaluator.demand().failure != PlacementFailure::kNone) continue;
            evaluator.set_view({});
            const auto quick = placer.place_on_one_node();
            if (!quick) continue;
            std::vector<Candidate> nodes = evaluator.candidates();
            const auto full = placer.place_on(nodes);
            ASSERT_TRUE(full) << seed;
            const auto rank_of = [&](const Placement& placement) {
                const NodeIndex node = placement.assignments.front().node;
                return std::pair(evaluator.candidate(node, evaluator.capacity(node)).rank, node);
            };
            if (full->assignments.size() > 1) continue;
            const auto [best, best_node] = rank_of(*full);
            const auto [rank, node] = rank_of(*quick);
            // The counts of a class do not show reserved cores, shards or cores for binding, so the
            // two may differ in what they waste. They may differ in nothing that outranks waste.
            constexpr uint64_t kOneSurplusCpu = Suitability{.surplus_cpus = 1}.key();
            EXPECT_LE(std::pair(rank.precedence, rank.suitability / kOneSurplusCpu),
                      std::pair(best.precedence, best.suitability / kOneSurplusCpu))
                << "seed " << seed << " for" << text_of(request);
            if (node != best_node && !world.context.reserved.contains(best_node)) ++others;
            ++compared;
            world.book(request, assign(placer, *quick));
        }
    }
    EXPECT_GT(compared, 500U);
    EXPECT_LT(others, compared / 100);
}

TEST(OneNode, TakesAsLittleWorkOnALargeClusterAsOnASmallOne) {
    const auto work_on = [](uint32_t node_count) {
        World world(std::vector<Hardware>(node_count, {.cores_per_socket = 8, .memory = {1000}}));
        for (NodeIndex node = 0; node < node_count; ++node) world.occupy(node, 0, 1 + node % 7);
        const Request request{.tasks = 1, .cpus_per_task = 2};
        const Scope scope = world.scope();
        Placer placer(scope, request);
        EXPECT_EQ(placer.place({}).value().assignments.at(0).node, 5U);
        return placer.budget().spent();
    };
    EXPECT_EQ(work_on(7000), work_on(70));
}

}  // namespace
}  // namespace ledger::test
