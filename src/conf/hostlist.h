// Slurm's host ranges, such as "rack[1-2]n[01-16],login", and plain ranges, such as "0-3,8".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ledger::conf {

// The names in the order written. Nothing if the text is malformed, or if they are over a million
// or could take over 32 MiB.
std::optional<std::vector<std::string>> expand_hosts(std::string_view text);
// The reverse, which keeps the order.
std::string compress_hosts(const std::vector<std::string>& names);

// The numbers, sorted and without repeats. Square brackets around the text are allowed.
std::optional<std::vector<uint32_t>> expand_numbers(std::string_view text);
std::string compress_numbers(const std::vector<uint32_t>& numbers);

}  // namespace ledger::conf
