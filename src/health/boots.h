// Turns observations of a node's power state into boots, failed resumes and late answers.
#pragma once

#include <optional>

#include "health/records.h"

namespace ledger::health {

// A node as the controller sees it at one moment.
struct PowerObservation {
    Time boot_requested = 0;  // 0 unless it is powering up.
    Time registered = 0;      // When its slurmd last registered; 0 if never.
    bool awake = false;       // Neither powered down nor on its way up or down.
    bool timed_out = false;   // Marked down for ResumeTimeout.
    Seconds resume_timeout = 0;
};

// Follows one node. Times come from the node's record, so observing it late does not change them.
class BootTracker {
public:
    // Whether observe() might find something. Most of the time, it would not.
    [[nodiscard]] bool has_news(const PowerObservation& seen) const;
    // The events since the last observation. `history` is the node's own.
    History observe(const PowerObservation& seen, const History& history, Time now);

private:
    [[nodiscard]] History conclude(const PowerObservation& seen, Time now) const;

    Time requested_ = 0;
    Time registered_ = 0;
};

struct BootSummary {
    int boots = 0;   // In time.
    int late = 0;    // Answered after the timeout.
    int failed = 0;  // Never answered.
    std::optional<Seconds> median;
    std::optional<Seconds> slowest;  // Like the median, of boots in time and late ones.
};

BootSummary summarize_boots(const History& history);

// A ResumeTimeout that covers this boot with a tenth to spare, in whole tens of seconds.
Seconds covering_timeout(Seconds slowest);

}  // namespace ledger::health
