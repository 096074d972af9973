// sledger replay: compares placement policies on a site's own history.
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <utility>

#include "conf/text.h"
#include "replay/figures.h"
#include "replay/openb.h"
#include "replay/plot.h"
#include "sledger/command.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

using replay::Figures;
using replay::Outcome;
using replay::Rule;

constexpr const char* kNotModelled =
    "priorities, fair share, limits, preemption, reservations, oversubscription, node failures, "
    "power saving, GPU binding, other GRES and topology blocks";

// Drawn on standard error, if that is a terminal.
class ProgressBar {
public:
    ProgressBar(const char* label, size_t total) : label_(label), total_(total) {}
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar() {
        if (visible_) std::fprintf(stderr, "\r%*s\r", static_cast<int>(2 * kWidth), "");
    }

    void show(size_t done) {
        const size_t percent = 100 * done / total_;
        if (!visible_ || percent == std::exchange(percent_, percent)) return;
        fmt::print(stderr, "\r{:6} [{:{}}] {:3}%", label_, std::string(percent * kWidth / 100, '#'),
                   kWidth, percent);
    }

private:
    static constexpr size_t kWidth = 30;

    const char* label_;
    size_t total_;
    size_t percent_ = SIZE_MAX;
    bool visible_ = isatty(STDERR_FILENO) != 0;
};

std::string duration_text(double seconds) {
    if (seconds < 120) return fmt::format("{:.0f} s", seconds);
    if (seconds < 7200) return fmt::format("{:.1f} min", seconds / 60);
    return fmt::format("{:.2f} h", seconds / 3600);
}

std::string percent_text(double part) { return fmt::format("{:.1f}%", 100 * part); }

class Replay : public Command {
public:
    Usage usage() override {
        return {"replay",
                "Compare placement policies on a history of jobs, with no daemon",
                {{"HISTORY", "The output of sacct -P, an SWF log or an openb pod list", &history_,
                  true},
                 {"--nodes", "An openb node list, in place of slurm.conf", &nodes_},
                 {"--policy", "Some of ledger,stock,lln (default: ledger,stock)", &policies_},
                 {"--speed", "Let jobs arrive this many times as fast (default: 1)", &speed_},
                 {"--fill", "End no job, and stop when all GPUs have been asked for", &fill_},
                 {"--svg", "Write a plot to this file", &svg_}}};
    }

    Exit run(const Context& context) override {
        const std::vector<Rule> rules = chosen_rules();
        const std::optional<double> speed = chosen_speed();
        if (rules.empty() || !speed) return Exit::kUsage;
        replay::History history = replay::read_history(replay::TextFile::read(history_));
        const std::string format = history.format;
        const replay::ClusterModel model(read_cluster_conf(context));
        const replay::Workload workload(model, std::move(history), *speed);
        if (workload.jobs().empty()) {
            throw CommandError("no job of " + history_ +
                               " fits these nodes; see --conf and --nodes");
        }
        for (const Rule& rule : rules) run_rule(workload, rule);
        if (!svg_.empty()) write_plot(model);
        if (context.json) {
            print_json(workload, format);
        } else {
            print_text(workload);
        }
        return Exit::kOk;
    }

private:
    std::vector<Rule> chosen_rules() const {
        std::vector<Rule> rules;
        for (const Rule& rule : replay::kRules) {
            if (conf::list_has(policies_, rule.name)) rules.push_back(rule);
        }
        if (!rules.empty() && rules.size() == conf::split(policies_).size()) return rules;
        warn("--policy is " + conf::quote(policies_) + "; name some of ledger,stock,lln");
        return {};
    }

    std::optional<double> chosen_speed() const {
        double speed = 0;
        const char* end = speed_.data() + speed_.size();
        if (std::from_chars(speed_.data(), end, speed).ptr == end && speed >= 0.001 &&
            speed <= 1e9) {
            return speed;
        }
        warn("--speed is " + conf::quote(speed_) + "; give a number from 0.001 to 1e9");
        return std::nullopt;
    }

    conf::ClusterConf read_cluster_conf(const Context& context) const {
        if (!nodes_.empty()) return replay::read_openb_nodes(replay::TextFile::read(nodes_));
        conf::ClusterConf site = conf::read_cluster_conf(context.slurm_conf);
        if (!site.errors.empty()) throw CommandError(site.errors.front().text());
        return site;
    }

    void run_rule(const replay::Workload& workload, const Rule& rule) {
        ProgressBar bar(rule.name, workload.jobs().size());
        const auto run = fill_ ? replay::fill : replay::simulate;
        const auto sum_up = fill_ ? replay::figures_at_end : replay::figures_over_time;
        outcomes_.push_back(run(workload, rule, [&](size_t done) { bar.show(done); }));
        figures_.push_back(sum_up(outcomes_.back(), workload.model()));
    }

    void print_text(const replay::Workload& workload) const {
        const replay::ClusterModel& model = workload.model();
        print_line(fmt::format("{} jobs on {} nodes with {} CPUs and {} GPUs",
                               workload.jobs().size(), model.node_count(), model.cpus(),
                               model.gpus()));
        for (const auto& [note, jobs] : workload.notes()) {
            print_line(fmt::format("Jobs {}: {}", note, jobs));
        }
        std::vector<Row> rows{{"POLICY", "CPU USE", "GPU USE", "IDLE GPUS",
                               fill_ ? "STARTED" : "MEAN WAIT", fill_ ? "REFUSED" : "95% WAIT"}};
        for (size_t i = 0; i < outcomes_.size(); ++i) {
            const Figures& f = figures_[i];
            rows.push_back(
                {outcomes_[i].rule, percent_text(f.cpu_utilisation),
                 model.gpus() > 0 ? percent_text(f.gpu_utilisation) : "-",
                 model.gpus() > 0 ? fmt::format("{:.{}f}", f.idle_gpus, fill_ ? 0 : 1) : "-",
                 fill_ ? std::to_string(f.started) : duration_text(f.mean_wait),
                 fill_ ? std::to_string(f.refused)
                       : duration_text(static_cast<double>(f.p95_wait))});
        }
        print_line();
        print_table(rows);
        print_line();
        if (!fill_ && model.gpus() > 0) print_line("GPUs count as idle while a GPU job waits.");
        print_line("'stock' is this plugin with Placement=stock, not cons_tres itself.");
        print_line(fmt::format("Not modelled: {}.", kNotModelled));
    }

    void print_json(const replay::Workload& workload, const std::string& format) const {
        const replay::ClusterModel& model = workload.model();
        std::vector<Json> notes;
        for (const auto& [note, jobs] : workload.notes()) {
            notes.push_back(Json::object({{"jobs", jobs}, {"message", note}}));
        }
        std::vector<Json> policies;
        for (size_t i = 0; i < outcomes_.size(); ++i) {
            const Figures& f = figures_[i];
            const auto timed = [&](const Json& value) { return fill_ ? Json() : value; };
            policies.push_back(Json::object(
                {{"policy", outcomes_[i].rule},
                 {"started", f.started},
                 {"refused", f.refused},
                 {"cpu_utilisation", f.cpu_utilisation},
                 {"gpu_utilisation", model.gpus() > 0 ? Json(f.gpu_utilisation) : Json()},
                 {"idle_gpus", f.idle_gpus},
                 {"mean_wait_seconds", timed(f.mean_wait)},
                 {"p95_wait_seconds", timed(f.p95_wait)},
                 {"span_seconds", timed(f.span)}}));
        }
        print(Json::object({{"format", format},
                            {"jobs", workload.jobs().size()},
                            {"nodes", model.node_count()},
                            {"cpus", model.cpus()},
                            {"gpus", model.gpus()},
                            {"policies", policies},
                            {"notes", notes},
                            {"not_modelled", kNotModelled}}));
    }

    void write_plot(const replay::ClusterModel& model) const {
        std::ofstream file(svg_);
        file << replay::plot(outcomes_, model, fill_) << std::flush;
        if (!file) throw CommandError("cannot write " + svg_ + ": " + std::strerror(errno));
    }

    std::string history_;
    std::string nodes_;
    std::string policies_ = "ledger,stock";
    std::string speed_ = "1";
    std::string svg_;
    bool fill_ = false;
    std::vector<Outcome> outcomes_;
    std::vector<Figures> figures_;
};

}  // namespace

std::unique_ptr<Command> make_replay() { return std::make_unique<Replay>(); }

}  // namespace ledger::sledger
