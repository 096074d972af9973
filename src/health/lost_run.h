// A run of a batch job whose end was never reported, and the receipt that may show it finished.
#pragma once

#include <optional>

#include "health/records.h"

namespace ledger::health {

// What the controller knows. It travels in the job's SystemComment, which no user can set.
struct LostRun {
    uint32_t run = 1;  // The first is 1.
    std::string node;
    Time started = 0;
    Time missed = 0;  // When the controller found the step gone.
    bool requeued = false;

    bool operator==(const LostRun&) const = default;
};

// The comment with a sentence about this run, in place of one about an earlier run.
std::string with_lost_run(std::string_view comment, const LostRun& lost);
std::optional<LostRun> find_lost_run(std::string_view comment);

// What the node knows: the batch script exited, and was not killed.
struct Receipt {
    uint32_t job_id = 0;
    uint32_t user_id = 0;
    std::string node;
    Time started = 0;
    Time finished = 0;
    int exit_code = 0;

    bool operator==(const Receipt&) const = default;
};

std::string encode(const Receipt& receipt);
std::optional<Receipt> decode_receipt(std::string_view payload);

// Whether the receipt is of that very run, and the script had ended before the run was given up.
// A script that ends later may only have had its steps killed.
bool shows_finished(const Receipt& receipt, const LostRun& lost, uint32_t user_id);

// Whether the job has been restarted `restarts` times, the last time because of this loss. If it
// was requeued again since, someone wanted it to run.
bool caused_last_restart(const LostRun& lost, uint32_t restarts);

// "2024-05-01T12:00:00Z"
std::string utc_text(Time time);

}  // namespace ledger::health
