// Chooses the seeds of a run, and counts how its cases fare by kind.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ledger::test {

// The words that describe a case, such as "tree" and "binding". It is counted under each.
using Kind = std::vector<std::string>;

// LEDGER_TEST_EFFORT=n gives n times the usual number, and LEDGER_TEST_SEED=n that seed alone.
std::vector<uint32_t> seeds(uint32_t usual);
bool runs_one_seed();

std::string text_of(const Kind& kind);

class Scores {
public:
    // A fault that is not empty fails the test. Only the first few are printed in full.
    void add(uint32_t seed, const Kind& kind, const std::string& fault);
    void print() const;
    // Fails the test unless each word describes some case, so that no kind vanishes unnoticed.
    void expect_cases_of(const Kind& words) const;

private:
    struct Row {
        uint32_t cases = 0;
        std::vector<uint32_t> missed_seeds;
    };

    std::map<std::string, Row> rows_;
    uint32_t faults_ = 0;
};

}  // namespace ledger::test
