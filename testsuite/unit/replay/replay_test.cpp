#include <gtest/gtest.h>

#include "replay/figures.h"
#include "replay/openb.h"
#include "replay/plot.h"

namespace ledger::replay {
namespace {

constexpr Seconds kLadyDay = 1711377000;  // 2024-03-25T14:30:00Z

History history_of(std::string_view text) { return read_history(TextFile::of("f", text)); }

// "submit+runtime/limit nodes cpus memory gpus:type partition", or the error.
std::string read(std::string_view text) {
    std::ostringstream out;
    try {
        for (const PastJob& job : history_of(text).jobs) {
            out << job.submit % kLadyDay << '+' << job.runtime << '/' << job.limit << ' '
                << job.nodes << ' ' << job.cpus << ' ' << job.memory << ' ' << job.gpus << ':'
                << job.gpu_type << job.constraint << ' ' << job.partition << ';';
        }
    } catch (const BadInput& error) {
        return error.what();
    }
    return out.str();
}

TEST(TextFile, ReadsUtf16InEitherByteOrder) {
    using namespace std::string_view_literals;
    const std::vector<std::string> lines{"\xc3\xa9", "|"};
    EXPECT_EQ(TextFile::of("f", "\xff\xfe\xe9\0\r\0\n\0|\0"sv).lines, lines);
    EXPECT_EQ(TextFile::of("f", "\xfe\xff\0\xe9\0\n\0|"sv).lines, lines);
    EXPECT_THROW(TextFile::of("f", "\xff\xfe\0\xdc|\0"sv), BadInput);
}

TEST(Values, TimesInTheirUsualSpellings) {
    for (const char* text :
         {"2024-03-25T14:30:00", "2024-03-25 14:30", "2024/03/25 14:30:00.000", "1711377000",
          "2024-03-25T15:30:00+01:00", "2024-03-25T14:30:00Z", "25.03.2024 14:30:00",
          "25/03/24 14:30", "3/25/2024 2:30:00 PM", "25 Mar 2024 14:30:00"}) {
        EXPECT_EQ(parse_time(text, order_shown_by(text)), kLadyDay) << text;
    }
    for (const char* text : {"03/04/2024 14:30", "2024-03-25", "45376", "2024-03-25T14:30:00x"}) {
        EXPECT_EQ(parse_time(text, order_shown_by(text)), std::nullopt) << text;
    }
}

TEST(Values, NumbersThatCanBeReadInOneWayOnly) {
    EXPECT_EQ(parse_count("12.0"), 12);
    EXPECT_EQ(parse_count("1,234,000"), 1234000);
    EXPECT_EQ(parse_count("3.2E+04"), 32000);
    EXPECT_EQ(parse_slurm_count("1.50K"), 1536);
    EXPECT_EQ(parse_memory("1.5G"), 1536);
    EXPECT_EQ(parse_duration("1-02:00:05"), 93605);
    EXPECT_EQ(parse_duration("02:05"), 125);
    for (const char* text : {"12.000", "1.5", "-1", "99999999999999999999", "1,2"}) {
        EXPECT_EQ(parse_count(text), std::nullopt) << text;
    }
}

TEST(Sacct, GivesTheSameJobsHoweverItWasSaved) {
    const std::string expected = "0+60/600 1 4 8192 2:a100 gpu;";
    EXPECT_EQ(read("JobID|Submit|Elapsed|Timelimit|Partition|AllocTRES|ReqTRES\n"
                   "1|2024-03-25T14:30:00|00:01:00|00:10:00|gpu|cpu=4,gres/gpu=2,mem=8G,node=1|"
                   "cpu=4,gres/gpu:a100=2\n"
                   "1.batch|2024-03-25T14:30:00|00:01:00|||cpu=4|\n"
                   "2|2024-03-25T14:30:00|00:00:00|UNLIMITED|gpu||cpu=1\n"),
              expected);
    EXPECT_EQ(read("\xef\xbb\xbfJobs, March\r\n\r\n"
                   "partition,END,Req TRES,NNodes,Start,Submit,TimelimitRaw,ReqMem,\r\n,,,,\r\n"
                   "gpu,3/25/2024 15:01,\"cpu=4,gres/gpu:a100=2\",1,3/25/2024 15:00,"
                   "3/25/2024 14:30,10,2Gc,\r\n"),
              expected);
}

TEST(Sacct, CountsJobsThatHaveOnlySteps) {
    std::string text = "JobID|Submit|Elapsed|AllocTRES\n";
    for (const char* id : {"1.0", "1", "2.0", "2.batch", "3_1", "3_1.0", "4.0"}) {
        text += std::string(id) + "|2024-03-25T14:30:00|00:01:00|cpu=4\n";
    }
    EXPECT_EQ(history_of(text).jobs.size(), 2U);
    EXPECT_EQ(history_of(text).notes.at("left out, as only their steps are listed"), 2U);
}

TEST(Sacct, ErrorsNameTheLine) {
    const std::string header = "JobID|Submit|Elapsed|NCPUS\n\n";
    EXPECT_EQ(read(header + "1|2024-03-25T14:30:00|00:01:00|four\n"),
              "f:3: NCPUS is 'four', which is not a whole number");
    EXPECT_EQ(read(header + "1|2024-03-25T14:30:00\n"), "f:3: 2 fields where the header has 4");
    EXPECT_TRUE(read(header + "1|03/04/2024 14:30|00:01:00|4\n").starts_with("f:3: Submit is"));
    EXPECT_EQ(read("JobID|Elapsed|NCPUS\n"), "f:1: the header lacks Submit");
    EXPECT_TRUE(read(header + "1.0|2024-03-25T14:30:00|00:01:00|4\n").starts_with("f:3: JobID"));
    EXPECT_EQ(read(header), "f: it has no job that ran");
}

TEST(Swf, ReadsJobsThatRan) {
    const std::string log =
        "A title\n; Version: 2\n"
        "1 5 0 60 4 1.5 -1 8 90 2048 1 1 1 -1 -1 1 -1 -1\n"
        "2 6 0 -1 4 -1 -1 4 90 -1 1 1 1 -1 -1 1 -1 -1\n \n";
    EXPECT_EQ(read(log), "5+60/90 0 4 8 0: ;");
    EXPECT_EQ(history_of(log).notes.at(kNeverRan), 1U);
    EXPECT_EQ(read(log + "3 7 0\n"), "f:6: a job in SWF has 18 numbers");
}

TEST(Openb, RoundsUpAndSortsByCreation) {
    EXPECT_EQ(
        read("cpu_milli,memory_mib,num_gpu,gpu_spec,creation_time,deletion_time,"
             "scheduled_time\n1500,100,1,A|B,9,30,10\n1000,0,0,,2,5,\nTotal,100,1,,11,35,10\n"),
        "2+3/0 1 1 0 0: ;9+20/0 1 2 100 1:A|B ;");
}

ClusterModel model_of(const std::string& nodes) {
    return ClusterModel(
        read_openb_nodes(TextFile::of("n", "cpu_milli,memory_mib,gpu,model\n" + nodes)));
}

const Progress kQuiet = [](size_t) {};

TEST(Simulate, BackfillsOnlyWhatDoesNotDelayTheHead) {
    const ClusterModel model = model_of("4000,1000,0,\n");
    const Workload workload(model,
                            {"test",
                             {{.runtime = 100, .cpus = 2},
                              {.runtime = 100, .cpus = 4},
                              {.runtime = 10, .limit = 101, .cpus = 2},
                              {.runtime = 100, .cpus = 2},
                              {.line = 7, .runtime = 1, .cpus = 5}}},
                            1);
    const Outcome outcome = simulate(workload, kRules[0], kQuiet);
    EXPECT_EQ(outcome.waits, (std::vector<Seconds>{0, 0, 100, 200}));
    const Figures figures = figures_over_time(outcome, model);
    EXPECT_EQ(figures.span, 210);
    EXPECT_EQ(figures.mean_wait, 75);
    EXPECT_EQ(figures.p95_wait, 200);
    EXPECT_NEAR(figures.cpu_utilisation, 820.0 / 840, 1e-9);
    EXPECT_TRUE(workload.notes().begin()->first.ends_with("line 7"));
}

TEST(Simulate, ShowsTheGpusThatAPolicyStrands) {
    const ClusterModel model = model_of("4000,1000,2,A\n4000,1000,0,\n");
    const Workload workload(model,
                            {"test",
                             {{.runtime = 100, .nodes = 1, .cpus = 4},
                              {.submit = 40, .runtime = 100, .nodes = 1, .gpus = 2}}},
                            2);
    const Outcome ours = simulate(workload, kRules[0], kQuiet);
    const Outcome stock = simulate(workload, kRules[1], kQuiet);
    EXPECT_EQ(figures_over_time(ours, model).idle_gpus, 0);
    EXPECT_EQ(stock.waits, (std::vector<Seconds>{0, 80}));
    EXPECT_NEAR(figures_over_time(stock, model).idle_gpus, 2 * 80.0 / 200, 1e-9);
    EXPECT_EQ(figures_at_end(fill(workload, kRules[0], kQuiet), model).idle_gpus, 0);
    EXPECT_EQ(figures_at_end(fill(workload, kRules[1], kQuiet), model).idle_gpus, 2);

    const std::string svg = plot({ours, stock}, model, false);
    EXPECT_NE(svg.find(">stock</text>"), std::string::npos);
    EXPECT_EQ(svg.find("nan"), std::string::npos);
}

TEST(Simulate, PartitionsQueueApartAndConstraintsHold) {
    conf::ClusterConf site =
        read_openb_nodes(TextFile::of("n",
                                      "cpu_milli,memory_mib,gpu,model\n1000,1,0,A\n"
                                      "1000,1,0,B\n1000,1,0,C\n"));
    site.partitions = {{"one", {0, 1}, {}}, {"two", {2}, {}}};
    const ClusterModel model(site);
    const PastJob on_b{.runtime = 50, .constraint = "B|C", .partition = "one"};
    const Workload workload(model, {"test", {on_b, on_b, {.runtime = 50, .partition = "two"}}}, 1);
    EXPECT_EQ(simulate(workload, kRules[0], kQuiet).waits, (std::vector<Seconds>{0, 0, 50}));
}

}  // namespace
}  // namespace ledger::replay
