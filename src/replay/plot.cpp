#include "replay/plot.h"

#include <fmt/format.h>

#include <cmath>

#include "replay/figures.h"

namespace ledger::replay {
namespace {

constexpr double kLeft = 64;
constexpr double kWidth = 780;
constexpr double kRight = 32;
constexpr double kTop = 76;
constexpr double kHeight = 150;
constexpr double kGap = 60;
constexpr size_t kPoints = 260;

// Told apart by their dashes too, as lines often lie on each other.
constexpr std::array<const char*, kRules.size()> kStrokes{
    R"(stroke="#0072b2")", R"(stroke="#d55e00" stroke-dasharray="6 3")",
    R"(stroke="#009e73" stroke-dasharray="2 3")"};

struct Panel {
    const char* title;
    uint64_t Sample::*value;
    double scale = 1;
};

struct Axis {
    const char* title;
    double unit;
};

// A round step that reaches `most` in at most `steps`.
double round_step(double most, double steps) {
    const double power = std::pow(10, std::floor(std::log10(most / steps)));
    for (const double factor : {1, 2, 5}) {
        if (factor * power * steps >= most) return factor * power;
    }
    return 10 * power;
}

Axis time_axis(int64_t end) {
    constexpr int kHour = 3600;
    if (end > int64_t{72} * kHour) return {"Days since the first submission", 24 * kHour};
    return {"Hours since the first submission", kHour};
}

class Drawing {
public:
    Drawing(const std::vector<Outcome>& outcomes, bool is_fill) : outcomes_(outcomes) {
        for (const Outcome& outcome : outcomes) end_ = std::max(end_, outcome.samples.back().at);
        axis_ = is_fill ? Axis{"Jobs offered", 1} : time_axis(end_);
    }

    std::string draw(const std::vector<Panel>& panels, const std::string& title) && {
        text(kLeft, 28, R"(font-size="16" font-weight="bold")", title);
        legend();
        double top = kTop;
        for (const Panel& panel : panels) {
            draw_panel(panel, top);
            top += kHeight + kGap;
        }
        text(kLeft + kWidth / 2, top - 20, R"(text-anchor="middle")", axis_.title);
        return fmt::format(
            R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
            R"(viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="12" fill="#222">)"
            "\n<title>{2}</title>\n"
            R"(<rect width="100%" height="100%" fill="white"/>)"
            "\n{3}</svg>\n",
            kLeft + kWidth + kRight, top, title, body_);
    }

private:
    void text(double x, double y, std::string_view style, std::string_view words) {
        body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, style, words);
    }

    void line(const std::vector<std::pair<double, double>>& points, std::string_view stroke,
              double width) {
        body_ +=
            fmt::format(R"(<polyline fill="none" {} stroke-width="{}" points=")", stroke, width);
        for (const auto& [x, y] : points) body_ += fmt::format("{:.1f},{:.1f} ", x, y);
        body_ += "\"/>\n";
    }

    void legend() {
        constexpr double kEntry = 96;
        double x = kLeft + kWidth - kEntry * static_cast<double>(outcomes_.size());
        for (size_t i = 0; i < outcomes_.size(); ++i, x += kEntry) {
            line({{x, 48}, {x + 28, 48}}, kStrokes.at(i), 2);
            text(x + 34, 52, "", outcomes_[i].rule);
        }
    }

    void draw_panel(const Panel& panel, double top) {
        std::vector<std::vector<double>> series;
        double most = 1;
        for (const Outcome& outcome : outcomes_) {
            series.push_back(means_of(outcome.samples, panel.value, end_, kPoints));
            for (double& value : series.back()) most = std::max(most, value *= panel.scale);
        }
        text(kLeft, top - 10, R"(font-weight="bold")", panel.title);
        const double ceiling = draw_grid(top, most);
        for (size_t i = 0; i < series.size(); ++i) {
            std::vector<std::pair<double, double>> points;
            for (size_t p = 0; p < kPoints; ++p) {
                points.emplace_back(kLeft + kWidth * (static_cast<double>(p) + 0.5) / kPoints,
                                    top + kHeight * (1 - series[i][p] / ceiling));
            }
            line(points, kStrokes.at(i), 1.6);
        }
    }

    // Returns the value at the top.
    double draw_grid(double top, double most) {
        constexpr double kRoundingError = 1e-9;
        most *= 1 - kRoundingError;
        const double step = round_step(most, 5);
        const int rows = static_cast<int>(std::ceil(most / step));
        for (int row = 0; row <= rows; ++row) {
            const double y = top + kHeight - kHeight * row / rows;
            line({{kLeft, y}, {kLeft + kWidth, y}}, R"(stroke="#ddd")", 1);
            text(kLeft - 8, y + 4, R"(text-anchor="end")", fmt::format("{:g}", row * step));
        }
        const double length = static_cast<double>(end_) / axis_.unit;
        const double tick = round_step(length, 10);
        for (int column = 0; column * tick <= length; ++column) {
            text(kLeft + kWidth * column * tick / length, top + kHeight + 18,
                 R"(text-anchor="middle")", fmt::format("{:g}", column * tick));
        }
        return rows * step;
    }

    const std::vector<Outcome>& outcomes_;
    int64_t end_ = 1;
    Axis axis_{};
    std::string body_;
};

}  // namespace

std::string plot(const std::vector<Outcome>& outcomes, const ClusterModel& model, bool is_fill) {
    std::vector<Panel> panels{
        {"CPUs in use, %", &Sample::busy_cpus, 100 / static_cast<double>(model.cpus())},
        {is_fill ? "Jobs refused" : "Jobs waiting", &Sample::waiting_jobs}};
    if (model.gpus() > 0)
        panels.insert(panels.begin() + 1, {"GPUs not in use", &Sample::idle_gpus});
    return Drawing(outcomes, is_fill)
        .draw(panels,
              fmt::format("{} of {} nodes with {} CPUs and {} GPUs", is_fill ? "Fill" : "Replay",
                          model.node_count(), model.cpus(), model.gpus()));
}

}  // namespace ledger::replay
