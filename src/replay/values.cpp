#include "replay/values.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>
#include <string>

#include "conf/text.h"

namespace ledger::replay {
namespace {

constexpr Seconds kMinute = 60;
constexpr Seconds kDay = kMinute * 60 * 24;
constexpr std::string_view kDigits = "0123456789";

std::optional<int64_t> parse_digits(std::string_view text) {
    const auto number = conf::parse_number(text);
    if (!number || *number > kLargestNumber) return std::nullopt;
    return static_cast<int64_t>(*number);
}

// As a spreadsheet writes large numbers: 3.2E+04.
std::optional<int64_t> parse_exponent(std::string_view text) {
    double value = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end) return std::nullopt;
    if (!(value >= 0 && value <= kLargestNumber) || value != std::floor(value)) return std::nullopt;
    return static_cast<int64_t>(value);
}

// A decimal number and one of `units`, each of which is 1024 times the one before.
std::optional<int64_t> parse_scaled(std::string_view text, std::string_view units, double first) {
    double value = 0;
    const char* end = text.data() + text.size();
    const char* unit = std::from_chars(text.data(), end, value).ptr;
    if (unit == text.data() || unit + 1 != end) return std::nullopt;
    const size_t power = units.find(conf::lower({unit, 1}));
    if (power == std::string_view::npos) return std::nullopt;
    value = std::ceil(std::ldexp(value * first, static_cast<int>(10 * power)));
    if (!(value >= 0 && value <= kLargestNumber)) return std::nullopt;
    return static_cast<int64_t>(value);
}

// Takes from the front of `text` what the first format that fits it describes.
bool take(const char*& text, std::initializer_list<const char*> formats, std::tm& time) {
    for (const char* format : formats) {
        std::tm read = time;
        const char* rest = strptime(text, format, &read);
        // A year of two digits also fits %Y.
        if (rest == nullptr || read.tm_year < 70) continue;
        time = read;
        text = rest;
        return true;
    }
    return false;
}

bool take_date(const char*& text, DateOrder order, std::tm& time) {
    if (take(text,
             {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y",
              "%d-%b-%y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y"},
             time)) {
        return true;
    }
    if (order == DateOrder::kDayFirst)
        return take(text, {"%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"}, time);
    return order == DateOrder::kMonthFirst &&
           take(text, {"%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"}, time);
}

}  // namespace

std::optional<int64_t> parse_count(std::string_view text) {
    if (text.find_first_of("eE") != std::string_view::npos) return parse_exponent(text);
    // Zeros after a mark are decimals, unless there are three, which could also be thousands.
    const size_t mark = text.find_last_of(".,");
    if (mark != std::string_view::npos && text.size() - mark != 4 &&
        text.find_first_not_of('0', mark + 1) == std::string_view::npos) {
        text = text.substr(0, mark);
    }
    std::string digits(text);
    for (size_t at = digits.size(); at > 4 && std::strchr(", '", digits[at - 4]) != nullptr;) {
        at -= 4;
        digits.erase(at, 1);
    }
    return parse_digits(digits);
}

std::optional<int64_t> parse_slurm_count(std::string_view text) {
    const auto plain = parse_count(text);
    return plain ? plain : parse_scaled(text, "km", 1024);
}

std::optional<int64_t> parse_memory(std::string_view text) {
    const auto plain = parse_count(text);
    return plain ? plain : parse_scaled(text, "kmgtp", 1.0 / 1024);
}

std::optional<Seconds> parse_duration(std::string_view text) {
    std::optional<int64_t> days = 0;
    const size_t dash = text.find('-');
    if (dash != std::string_view::npos) {
        days = parse_digits(text.substr(0, dash));
        text.remove_prefix(dash + 1);
    }
    const auto parts = conf::split(text, ':');
    if (!days || parts.size() > 3 || parts.size() < (dash == std::string_view::npos ? 2 : 3)) {
        return std::nullopt;
    }
    Seconds seconds = 0;
    for (const std::string& part : parts) {
        const auto number = parse_digits(part);
        if (!number) return std::nullopt;
        seconds = seconds * kMinute + *number;
    }
    seconds += *days * kDay;
    return seconds <= kLargestNumber ? std::optional(seconds) : std::nullopt;
}

DateOrder order_shown_by(std::string_view text) {
    constexpr int64_t kMonths = 12;
    const size_t mark = text.find_first_of("/-");
    if (mark > 2) return DateOrder::kUnknown;
    if (parse_digits(text.substr(0, mark)) > kMonths) return DateOrder::kDayFirst;
    text.remove_prefix(mark + 1);
    return parse_digits(text.substr(0, text.find_first_not_of(kDigits))) > kMonths
               ? DateOrder::kMonthFirst
               : DateOrder::kUnknown;
}

std::optional<Seconds> parse_time(std::string_view text, DateOrder order) {
    // Smaller numbers are a spreadsheet's days, or dates with no punctuation.
    constexpr Seconds kEarliest = 100'000'000;
    if (const auto seconds = parse_count(text))
        return seconds >= kEarliest ? seconds : std::nullopt;
    const std::string whole(text);
    const char* rest = whole.c_str();
    std::tm time{};
    if (!take_date(rest, order, time)) return std::nullopt;
    rest += std::strspn(rest, "T, ");
    if (!take(rest, {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"}, time)) return std::nullopt;
    if (*rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
    take(rest, {" %z", " UTC", " GMT"}, time);
    if (*rest != '\0') return std::nullopt;
    const Seconds offset = time.tm_gmtoff;
    return timegm(&time) - offset;
}

}  // namespace ledger::replay
