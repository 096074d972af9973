#include "unit/scale/scores.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>
#include <span>

namespace ledger::test {

std::vector<uint32_t> seeds(uint32_t usual) {
    if (const char* seed = std::getenv("LEDGER_TEST_SEED"))
        return {static_cast<uint32_t>(std::stoul(seed))};
    const char* effort = std::getenv("LEDGER_TEST_EFFORT");
    std::vector<uint32_t> all(usual * (effort == nullptr ? 1 : std::stoul(effort)));
    std::iota(all.begin(), all.end(), 0);
    return all;
}

bool runs_one_seed() { return std::getenv("LEDGER_TEST_SEED") != nullptr; }

std::string text_of(const Kind& kind) { return fmt::format("{}", fmt::join(kind, " ")); }

void Scores::add(uint32_t seed, const Kind& kind, const std::string& fault) {
    constexpr uint32_t kMostPrinted = 20;
    const auto count_under = [&](const std::string& word) {
        ++rows_[word].cases;
        if (!fault.empty()) rows_[word].missed_seeds.push_back(seed);
    };
    count_under("(all)");
    for (const std::string& word : kind) count_under(word);
    if (!fault.empty() && ++faults_ <= kMostPrinted)
        ADD_FAILURE() << "LEDGER_TEST_SEED=" << seed << " (" << text_of(kind) << "): " << fault;
}

void Scores::print() const {
    constexpr size_t kMostSeeds = 6;
    fmt::print("{:<22}{:>8}{:>8}  {}\n", "kind", "cases", "misses", "first seeds");
    for (const auto& [word, row] : rows_) {
        const std::span missed(row.missed_seeds);
        fmt::print("{:<22}{:>8}{:>8}  {}\n", word, row.cases, missed.size(),
                   fmt::join(missed.first(std::min(kMostSeeds, missed.size())), " "));
    }
}

void Scores::expect_cases_of(const Kind& words) const {
    if (runs_one_seed()) return;
    for (const std::string& word : words)
        EXPECT_TRUE(rows_.contains(word)) << "no case is of the kind " << word;
}

}  // namespace ledger::test
