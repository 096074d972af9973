// Puts a request to the core as slurmctld does, and has the checker judge the answer.
#pragma once

#include "unit/core/checker.h"

namespace ledger::test {

enum class Mode : uint8_t { kRunNow, kWillRun, kTestOnly };

struct Answer {
    bool starts = false;
    std::string refusal{};  // why it does not start
    std::string fault{};    // what the checker found; empty if nothing
};

// In the will-run test, only a start without delay counts as one.
Answer ask(const World& world, const Request& request, Mode mode = Mode::kRunNow);

}  // namespace ledger::test
