#include "health/boots.h"

#include <algorithm>

namespace ledger::health {
namespace {

// A node that answers even later was more likely started by hand.
constexpr Seconds kLatestAnswer = 3600;

bool is_about_booting(const Event& event) {
    return event.kind == Kind::kBoot || event.kind == Kind::kLateBoot ||
           event.kind == Kind::kResumeFailed;
}

std::optional<Event> late_answer(const History& history, Time registered) {
    const auto last = std::find_if(history.rbegin(), history.rend(), is_about_booting);
    if (last == history.rend() || last->kind != Kind::kResumeFailed) return std::nullopt;
    const Seconds lateness = registered - last->at;
    if (lateness <= 0 || lateness > kLatestAnswer) return std::nullopt;
    return Event{registered, Kind::kLateBoot, last->amount + lateness};
}

}  // namespace

bool BootTracker::has_news(const PowerObservation& seen) const {
    return seen.boot_requested != requested_ || seen.registered != registered_;
}

History BootTracker::conclude(const PowerObservation& seen, Time now) const {
    const bool answered = seen.registered >= requested_;
    const Seconds took = seen.registered - requested_;
    const Time deadline = requested_ + seen.resume_timeout;
    // The controller looks at the deadline only now and then, and lets a node in until it does.
    const bool let_in = seen.awake && !seen.timed_out;
    const bool in_time = seen.registered <= deadline && (seen.awake || now <= deadline);
    if (answered && (let_in || in_time)) return {{seen.registered, Kind::kBoot, took}};
    if (now <= deadline) return {};  // Someone called the boot off.
    return {{deadline, Kind::kResumeFailed, seen.resume_timeout}};
}

History BootTracker::observe(const PowerObservation& seen, const History& history, Time now) {
    History events;
    if (requested_ != 0 && seen.boot_requested != requested_) events = conclude(seen, now);
    if (seen.boot_requested == 0 && (seen.registered != registered_ || !events.empty())) {
        const auto late = late_answer(events.empty() ? history : events, seen.registered);
        if (late) events.push_back(*late);
    }
    requested_ = seen.boot_requested;
    registered_ = seen.registered;
    return events;
}

BootSummary summarize_boots(const History& history) {
    BootSummary summary;
    std::vector<Seconds> times;
    bool awaited = false;
    for (const auto& event : history) {
        if (!is_about_booting(event)) continue;
        summary.boots += event.kind == Kind::kBoot;
        summary.late += event.kind == Kind::kLateBoot;
        summary.failed += event.kind == Kind::kResumeFailed;
        summary.failed -= event.kind == Kind::kLateBoot && awaited;
        awaited = event.kind == Kind::kResumeFailed;
        if (!awaited) times.push_back(event.amount);
    }
    if (times.empty()) return summary;
    std::ranges::sort(times);
    summary.median = times[times.size() / 2];
    summary.slowest = times.back();
    return summary;
}

Seconds covering_timeout(Seconds slowest) { return (slowest + slowest / 10) / 10 * 10 + 10; }

}  // namespace ledger::health
