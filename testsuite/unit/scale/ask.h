// Puts a request to the core as slurmctld does, and has the checker judge the answer.
#pragma once

#include "unit/scale/contest.h"

namespace ledger::test {

enum class Mode : uint8_t { kRunNow, kWillRun, kTestOnly };

struct Answer {
    bool starts = false;
    std::string refusal{};  // why it does not start
    std::string fault{};    // what the checker found; empty if nothing
};

// In the will-run test, only a start without delay counts as one.
Answer ask(const World& world, const Request& request, Mode mode = Mode::kRunNow);

struct Toll {
    size_t victims = 0;
    uint64_t highest_rank = 0;
    std::string fault{};  // also set if the job does not start
    bool is_cut_short = false;
    uint64_t weight = 0;  // of the victims
};

Toll ask_to_preempt(const Contest& contest);

}  // namespace ledger::test
