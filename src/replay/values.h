// The numbers, times and sizes in a history. Each parser gives nothing for what it cannot read,
// or could read in two ways.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ledger::replay {

using Seconds = int64_t;

// Sums of numbers up to this cannot overflow.
constexpr int64_t kLargestNumber = int64_t{1} << 40;

// 12, 12.0, 12,000 or 1.2E+04.
std::optional<int64_t> parse_count(std::string_view text);
// The same, or as Slurm shortens them: 1.50K.
std::optional<int64_t> parse_slurm_count(std::string_view text);
// 500M or 1.5G, in MiB.
std::optional<int64_t> parse_memory(std::string_view text);
// [days-]hours:minutes:seconds or minutes:seconds.
std::optional<Seconds> parse_duration(std::string_view text);

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// What a date such as 25/12/2024 proves about the others in its file.
DateOrder order_shown_by(std::string_view text);
// A date with its time of day, or seconds since 1970. Without a zone it is taken as UTC.
std::optional<Seconds> parse_time(std::string_view text, DateOrder order);

}  // namespace ledger::replay
