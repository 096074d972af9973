// Backfill's plan for pending jobs.
#include "core/plan/backfill_plan.h"

#include <gtest/gtest.h>

#include "unit/core/generate.h"

namespace ledger::test {
namespace {

void promise(BackfillPlan& backfill_plan, NodeIndex node, int64_t start, int64_t end) {
    backfill_plan.promise({&node, 1}, {{start}, {end}});
}

int64_t opening(const BackfillPlan& backfill_plan, const NodeSet& nodes, int64_t length) {
    return backfill_plan.first_opening(nodes, {{0}, {length}}).seconds;
}

TEST(BackfillPlan, AnEmptyOneIsOpenForAnyCluster) {
    EXPECT_EQ(opening({}, NodeSet::all(100), 10), 0);
    EXPECT_EQ(BackfillPlan().planned_until(99, kNever), kAlways);
}

TEST(BackfillPlan, KnowsTheLastPromiseThatIsOver) {
    BackfillPlan backfill_plan(2);
    promise(backfill_plan, 0, 50, 60);
    promise(backfill_plan, 0, 10, 20);
    EXPECT_EQ(backfill_plan.planned_until(0, {19}), kAlways);
    EXPECT_EQ(backfill_plan.planned_until(0, {20}), Time{20});
    EXPECT_EQ(backfill_plan.planned_until(0, {59}), Time{20});
    EXPECT_EQ(backfill_plan.planned_until(0, {60}), Time{60});
    EXPECT_EQ(backfill_plan.planned_until(1, {60}), kAlways);
}

TEST(BackfillPlan, LeavesOutAPromiseThatIsEmptyOrClashes) {
    BackfillPlan backfill_plan(2);
    promise(backfill_plan, 0, 10, 20);
    promise(backfill_plan, 0, 40, 40);
    backfill_plan.promise(std::vector<NodeIndex>{0, 1}, {{19}, {30}});
    EXPECT_EQ(backfill_plan.planned_until(0, kNever), Time{20});
    EXPECT_EQ(backfill_plan.planned_until(1, kNever), Time{30});
}

TEST(BackfillPlan, AnOpeningIsLongEnoughOnEveryNodeAskedFor) {
    BackfillPlan backfill_plan(70);
    promise(backfill_plan, 69, 10, 20);
    promise(backfill_plan, 0, 35, 50);
    const NodeSet both = set_of(70, {0, 69});
    EXPECT_EQ(opening(backfill_plan, both, 10), 0);
    EXPECT_EQ(opening(backfill_plan, both, 15), 20);
    EXPECT_EQ(opening(backfill_plan, both, 16), 50);
    EXPECT_EQ(opening(backfill_plan, set_of(70, {69}), 16), 20);
}

TEST(BackfillPlan, AnOpeningThatTakesVeryManyMovesIsOnlyApproached) {
    BackfillPlan backfill_plan(2);
    for (int64_t turn = 0; turn < 100; ++turn) promise(backfill_plan, turn % 2, turn, turn + 1);
    EXPECT_EQ(opening(backfill_plan, NodeSet::all(2), 1), 16);
}

TEST(BackfillPlan, FindsTheOpeningThatTryingEveryStartFinds) {
    for (uint32_t seed = 0; seed < 2000; ++seed) {
        Dice dice(seed);
        BackfillPlan backfill_plan(6);
        const NodeSet asked = set_of(6, {0, 2, 3, 5});
        std::vector<bool> taken(200);
        for (NodeIndex node = 0; node < 6; ++node) {
            for (int64_t end = 0, left = dice.between(0, 2); left > 0; --left) {
                const int64_t start = end + dice.between(0, 30);
                end = start + dice.between(1, 10);
                promise(backfill_plan, node, start, end);
                if (asked.test(node)) std::fill(taken.begin() + start, taken.begin() + end, true);
            }
        }
        const int64_t length = dice.between(1, 20);
        const auto expected = std::search_n(taken.begin(), taken.end(), length, false);
        ASSERT_EQ(opening(backfill_plan, asked, length), expected - taken.begin())
            << "seed " << seed;
    }
}

}  // namespace
}  // namespace ledger::test
