#include <gtest/gtest.h>

#include "health/boots.h"
#include "health/codec.h"
#include "health/lost_run.h"

namespace ledger::health {
namespace {

constexpr PowerObservation kBooting{1000, 5, false, false, 60};

History after_booting(const PowerObservation& seen, Time now) {
    BootTracker tracker;
    EXPECT_EQ(tracker.observe(kBooting, {}, 1001), History());
    EXPECT_FALSE(tracker.has_news(kBooting));
    EXPECT_TRUE(tracker.has_news(seen));
    return tracker.observe(seen, {}, now);
}

TEST(Boots, EachEndingIsToldApartHoweverLateItIsSeen) {
    const Event failed{1060, Kind::kResumeFailed, 60};
    EXPECT_EQ(after_booting({0, 1040, true, false, 60}, 2000), (History{{1040, Kind::kBoot, 40}}));
    EXPECT_EQ(after_booting({0, 1063, true, false, 60}, 1064), (History{{1063, Kind::kBoot, 63}}));
    EXPECT_EQ(after_booting({0, 5, false, true, 60}, 1061), History{failed});
    EXPECT_EQ(after_booting({0, 5, false, false, 60}, 1061), History{failed});
    EXPECT_EQ(after_booting({1070, 5, false, false, 60}, 1070), History{failed});
    EXPECT_EQ(after_booting({0, 5, false, false, 60}, 1030), History());
    EXPECT_EQ(after_booting({0, 1062, true, true, 60}, 1062),
              (History{failed, {1062, Kind::kLateBoot, 62}}));
}

TEST(Boots, ALateAnswerCountsOnceEvenAfterARestart) {
    History history{{1060, Kind::kResumeFailed, 60}};
    EXPECT_EQ(BootTracker().observe({0, 9000, true, false, 60}, history, 9000), History());
    BootTracker tracker;
    const History late = tracker.observe({0, 1105, true, false, 60}, history, 1106);
    ASSERT_EQ(late, (History{{1105, Kind::kLateBoot, 105}}));
    history.push_back(late[0]);
    EXPECT_EQ(tracker.observe({0, 1200, true, false, 60}, history, 1200), History());

    history.insert(
        history.end(),
        {{2000, Kind::kResumeFailed, 60}, {3000, Kind::kBoot, 30}, {4000, Kind::kBoot, 40}});
    const BootSummary summary = summarize_boots(history);
    EXPECT_EQ((std::vector{summary.boots, summary.late, summary.failed}), (std::vector{2, 1, 1}));
    EXPECT_EQ(summary.median, 40);
    EXPECT_EQ(summary.slowest, 105);
    EXPECT_EQ(covering_timeout(105), 120);
}

TEST(Suspicion, GrowsWithFaultsAndFades) {
    History history;
    for (const int level : {1, 2, 3, 3}) {
        history.push_back({1000, Kind::kResumeFailed, 60});
        EXPECT_EQ(suspicion(history, 1000, 100), level);
    }
    EXPECT_EQ(suspicion(history, 1100, 100), 2);
    EXPECT_EQ(suspicion(history, 1399, 100), 1);
    EXPECT_EQ(suspicion(history, 1400, 100), 0);
    EXPECT_EQ(suspicion(history, 1000, 0), 0);
    history.push_back({1001, Kind::kLateBoot, 61});
    EXPECT_EQ(suspicion(history, 1002, 100), 3);
    history.push_back({1002, Kind::kLostStep, 7});
    history.push_back({1003, Kind::kBoot, 9});
    EXPECT_EQ(suspicion(history, 1003, 100), 1);
}

TEST(Records, AShortfallIsNotedOnceAndEndsWhenTheGresReturn) {
    Records records;
    EXPECT_FALSE(note_gres(records, "n", "gpu", 4, 4, 10));
    EXPECT_TRUE(note_gres(records, "n", "gpu", 3, 4, 10));
    EXPECT_FALSE(note_gres(records, "n", "gpu", 3, 4, 11));
    EXPECT_FALSE(note_gres(records, "n", "nic", 1, 1, 11));
    EXPECT_EQ(suspicion(records.of("n"), 11, 100), 1);
    EXPECT_TRUE(note_gres(records, "n", "gpu", 4, 4, 11));
    EXPECT_EQ(suspicion(records.of("n"), 11, 100), 0);
    EXPECT_TRUE(note_gres(records, "n", "gpu", 3, 4, 11));
    EXPECT_EQ(suspicion(records.of("n"), 11, 100), 1);
}

TEST(Records, StayBoundedAndMergeInAnyOrder) {
    Records even;
    Records odd;
    for (Time at = 1; at <= 100; ++at) (at % 2 ? odd : even).add("n", {at, Kind::kBoot, 1});
    odd.add("n", {0, Kind::kLostStep, 7});
    Records both = even;
    EXPECT_TRUE(both.merge(odd));
    EXPECT_FALSE(both.merge(odd));
    odd.merge(even);
    EXPECT_TRUE(both == odd);
    EXPECT_EQ(both.of("n").size(), 17U);
    EXPECT_TRUE(both.clear({{"n", 99}}));
    EXPECT_EQ(both.of("n").size(), 1U);
    EXPECT_TRUE(both.expire(100 + 90 * 86400));
    EXPECT_TRUE(both.nodes().empty());
}

TEST(Codec, KeepsAnyNameAndRefusesNonsense) {
    Records records;
    records.add("a b\n%", {5, Kind::kGresShort, 1, 2, "g u"});
    EXPECT_TRUE(decode_records(encode(records)) == records);
    for (const char* text : {"n 1 boot  1 0", "n 1 boot  1\n", "n x boot  1 0\n", "n 1 fly  1 0\n",
                             "n% 1 boot  1 0\n", "n -1 boot  1 0\n"}) {
        EXPECT_FALSE(decode_records(text)) << text;
    }
}

TEST(LostRun, TheCommentKeepsItsWordingAndItsNeighbours) {
    const LostRun first{1, "n1", 0, 60, true};
    const LostRun second{2, "n2", 100, 200, false};
    const std::string comment = with_lost_run("staged", first);
    EXPECT_EQ(comment,
              "staged; ledger: the batch step of run 1 vanished from node n1 without reporting its "
              "end (started 1970-01-01T00:00:00Z, missed 1970-01-01T00:01:00Z, requeued); see "
              "sledger lost");
    EXPECT_EQ(find_lost_run(comment), first);
    EXPECT_EQ(with_lost_run(comment + "!", second), with_lost_run("staged", second) + "!");
    EXPECT_EQ(find_lost_run(with_lost_run(comment, second)), second);
    for (size_t size = 0; size < comment.size(); ++size) {
        EXPECT_FALSE(find_lost_run(comment.substr(0, size))) << size;
    }
}

TEST(LostRun, APieceOfTheSentenceIsTheSitesOwnText) {
    const LostRun first{1, "n1", 0, 60, true};
    const LostRun second{2, "n2", 100, 200, false};
    for (const std::string piece :
         {"ledger: the batch step of run 7 van", "x); see sledger lost"}) {
        const std::string before = with_lost_run(piece, first);
        EXPECT_EQ(find_lost_run(before), first);
        EXPECT_EQ(with_lost_run(before, second), piece + "; " + with_lost_run("", second));
        const std::string after = with_lost_run("", first) + piece;
        EXPECT_EQ(find_lost_run(after), first);
        EXPECT_EQ(with_lost_run(after, second), with_lost_run("", second) + piece);
    }
}

TEST(LostRun, OnlyAReceiptOfThatRunCounts) {
    const LostRun lost{2, "n1", 100, 200, true};
    EXPECT_TRUE(shows_finished({7, 50, "n1", 100, 199, 0}, lost, 50));
    EXPECT_FALSE(shows_finished({7, 51, "n1", 100, 199, 0}, lost, 50));
    EXPECT_FALSE(shows_finished({7, 50, "n2", 100, 199, 0}, lost, 50));
    EXPECT_FALSE(shows_finished({7, 50, "n1", 90, 150, 0}, lost, 50));
    EXPECT_FALSE(shows_finished({7, 50, "n1", 100, 200, 0}, lost, 50));
    EXPECT_TRUE(caused_last_restart(lost, 2));
    EXPECT_FALSE(caused_last_restart(lost, 3));
    EXPECT_FALSE(caused_last_restart({2, "n1", 100, 200, false}, 2));
}

}  // namespace
}  // namespace ledger::health
