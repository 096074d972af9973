#include "health/records.h"

#include <algorithm>
#include <cmath>

namespace ledger::health {
namespace {

constexpr std::ptrdiff_t kKeptOfEachKind = 16;
constexpr Seconds kKeptFor = Seconds{90} * 24 * 3600;

bool is_about_gres(const Event& event) {
    return event.kind == Kind::kGresShort || event.kind == Kind::kGresRestored;
}

bool makes_up_for(const Event& later, const Event& fault) {
    if (fault.kind == Kind::kResumeFailed) return later.kind == Kind::kBoot;
    return fault.kind == Kind::kGresShort && is_about_gres(later) && later.gres == fault.gres;
}

bool still_counts(const History& history, History::const_iterator event) {
    const bool fault = event->kind == Kind::kResumeFailed || event->kind == Kind::kLostStep ||
                       event->kind == Kind::kGresShort;
    return fault && std::none_of(event + 1, history.end(),
                                 [&](const Event& later) { return makes_up_for(later, *event); });
}

}  // namespace

bool Records::add(const std::string& node, const Event& event) {
    History& history = nodes_[node];
    const auto place = std::ranges::lower_bound(history, event);
    if (place != history.end() && *place == event) return false;
    const auto added = history.insert(place, event);
    if (std::ranges::count(history, event.kind, &Event::kind) <= kKeptOfEachKind) return true;
    const auto oldest = std::ranges::find(history, event.kind, &Event::kind);
    const bool kept = oldest != added;
    history.erase(oldest);
    return kept;
}

bool Records::merge(const Records& other) {
    bool changed = false;
    for (const auto& [node, history] : other.nodes_) {
        for (const auto& event : history) changed |= add(node, event);
    }
    return changed;
}

template <typename Cutoff>
bool Records::drop_until(Cutoff cutoff) {
    size_t dropped = 0;
    for (auto& [node, history] : nodes_) {
        const Time until = cutoff(node);
        dropped += std::erase_if(history, [&](const Event& event) { return event.at <= until; });
    }
    std::erase_if(nodes_, [](const auto& entry) { return entry.second.empty(); });
    return dropped != 0;
}

bool Records::clear(const Clearances& clearances) {
    return drop_until([&](const std::string& node) {
        const auto found = clearances.find(node);
        return found == clearances.end() ? INT64_MIN : found->second;
    });
}

bool Records::expire(Time now) {
    return drop_until([&](const std::string&) { return now - kKeptFor; });
}

const History& Records::of(std::string_view node) const {
    const auto found = nodes_.find(node);
    return found == nodes_.end() ? none_ : found->second;
}

uint8_t suspicion(const History& history, Time now, Seconds half_life) {
    if (half_life <= 0) return 0;
    double faults = 0;
    for (auto event = history.begin(); event != history.end(); ++event) {
        if (!still_counts(history, event)) continue;
        // After the clock was set back, an event fades from both sides rather than never.
        const auto age = static_cast<double>(std::abs(now - event->at));
        faults += std::exp2(-age / static_cast<double>(half_life));
    }
    return (faults > 0.25) + (faults > 1.5) + (faults > 2.5);
}

bool note_gres(Records& records, const std::string& node, const std::string& gres, int64_t found,
               int64_t expected, Time now) {
    const History& history = records.of(node);
    const auto last = std::find_if(history.rbegin(), history.rend(), [&](const Event& event) {
        return is_about_gres(event) && event.gres == gres;
    });
    const bool was_short = last != history.rend() && last->kind == Kind::kGresShort;
    if (found >= expected && !was_short) return false;
    if (was_short && last->amount == found && last->expected == expected) return false;
    // Within one second, the order of events would otherwise be that of their kinds.
    const Time at = last == history.rend() ? now : std::max(now, last->at + 1);
    const Kind kind = found < expected ? Kind::kGresShort : Kind::kGresRestored;
    return records.add(node, {at, kind, found, expected, gres});
}

}  // namespace ledger::health
