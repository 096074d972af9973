#include "replay/figures.h"

namespace ledger::replay {
namespace {

void set_utilisation(Figures& figures, double busy_cpus, double idle_gpus,
                     const ClusterModel& model) {
    figures.cpu_utilisation = busy_cpus / static_cast<double>(model.cpus());
    if (model.gpus() > 0) {
        figures.gpu_utilisation = 1 - idle_gpus / static_cast<double>(model.gpus());
    }
}

}  // namespace

Figures figures_over_time(const Outcome& outcome, const ClusterModel& model) {
    const std::vector<Sample>& samples = outcome.samples;
    Figures figures{.started = outcome.waits.size()};
    if (figures.started == 0) return figures;
    figures.span = samples.back().at;
    const auto mean = [&](auto value) { return means_of(samples, value, figures.span, 1).front(); };
    set_utilisation(figures, mean(&Sample::busy_cpus), mean(&Sample::idle_gpus), model);
    for (size_t i = 0; i + 1 < samples.size(); ++i) {
        if (!samples[i].gpu_job_waits) continue;
        figures.idle_gpus += static_cast<double>(samples[i].idle_gpus) *
                             static_cast<double>(samples[i + 1].at - samples[i].at);
    }
    figures.idle_gpus /= static_cast<double>(figures.span);

    std::vector<Seconds> waits = outcome.waits;
    std::sort(waits.begin(), waits.end());
    for (const Seconds wait : waits) figures.mean_wait += static_cast<double>(wait);
    figures.mean_wait /= static_cast<double>(waits.size());
    figures.p95_wait = waits[divide_up(waits.size() * 95, 100) - 1];
    return figures;
}

Figures figures_at_end(const Outcome& outcome, const ClusterModel& model) {
    const Sample& last = outcome.samples.back();
    Figures figures{.started = outcome.waits.size(),
                    .refused = last.waiting_jobs,
                    .idle_gpus = static_cast<double>(last.idle_gpus)};
    set_utilisation(figures, static_cast<double>(last.busy_cpus), figures.idle_gpus, model);
    return figures;
}

std::vector<double> means_of(const std::vector<Sample>& samples, uint64_t Sample::*value,
                             int64_t end, size_t count) {
    std::vector<double> means(count);
    const auto position = [&](int64_t at) {
        return static_cast<double>(at) / static_cast<double>(end) * static_cast<double>(count);
    };
    for (size_t i = 0; i < samples.size() && end > 0; ++i) {
        const double from = position(samples[i].at);
        const double to = position(i + 1 < samples.size() ? samples[i + 1].at : end);
        for (auto part = static_cast<size_t>(from); part < count; ++part) {
            const auto edge = static_cast<double>(part);
            if (edge >= to) break;
            means[part] += static_cast<double>(samples[i].*value) *
                           (std::min(to, edge + 1) - std::max(from, edge));
        }
    }
    return means;
}

}  // namespace ledger::replay
