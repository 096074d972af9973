#include "conf/hostlist.h"

#include <algorithm>

#include "conf/text.h"

namespace ledger::conf {
namespace {

using Names = std::vector<std::string>;

// A short list can stand for gigabytes, by the number of its names or by their length.
bool is_too_much(size_t names, size_t longest) {
    constexpr size_t kMostNames = size_t{1} << 20;
    constexpr size_t kMostBytes = size_t{32} << 20;
    return names > kMostNames || names * longest > kMostBytes;
}

size_t longest_of(const Names& names) {
    return names.empty() ? 0 : std::ranges::max_element(names, {}, &std::string::size)->size();
}

std::string padded(uint64_t number, size_t width) {
    const std::string digits = std::to_string(number);
    return std::string(width - std::min(width, digits.size()), '0') + digits;
}

// "08-10,3" gives 08, 09, 10 and 3.
std::optional<Names> expand_ranges(std::string_view text) {
    Names numbers;
    size_t widest = 0;
    for (const auto& range : split(text)) {
        const size_t dash = range.find('-');
        const std::string first = range.substr(0, dash);
        const auto low = parse_number(first);
        const auto high = dash == std::string::npos ? low : parse_number(range.substr(dash + 1));
        if (!low || !high || *low > *high || *high > UINT32_MAX) return std::nullopt;
        widest = std::max(widest, first.size());
        if (is_too_much(numbers.size() + *high - *low + 1, widest)) return std::nullopt;
        for (uint64_t n = *low; n <= *high; ++n) numbers.push_back(padded(n, first.size()));
    }
    if (numbers.empty()) return std::nullopt;
    return numbers;
}

std::optional<Names> expand_pattern(std::string_view pattern) {
    Names names{""};
    for (size_t open = 0; (open = pattern.find_first_of("[]")) != std::string_view::npos;) {
        const size_t close = pattern.find(']');
        if (close == std::string_view::npos || close == open) return std::nullopt;
        const auto numbers = expand_ranges(pattern.substr(open + 1, close - open - 1));
        if (!numbers) return std::nullopt;
        const size_t longest = longest_of(names) + open + longest_of(*numbers);
        if (is_too_much(names.size() * numbers->size(), longest)) return std::nullopt;
        Names longer;
        for (auto& name : names) {
            name += pattern.substr(0, open);
            for (const auto& number : *numbers) longer.push_back(name + number);
        }
        names = std::move(longer);
        pattern.remove_prefix(close + 1);
    }
    if (is_too_much(names.size(), longest_of(names) + pattern.size())) return std::nullopt;
    for (auto& name : names) name += pattern;
    return names;
}

// Joins numbers, given as text, into ranges.
std::string compress_ranges(const Names& numbers) {
    std::string text;
    for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        const uint64_t low = parse_number(numbers[first]).value_or(0);
        while (last + 1 < numbers.size() &&
               numbers[last + 1] == padded(low + last + 1 - first, numbers[first].size())) {
            ++last;
        }
        text += (first ? "," : "") + numbers[first] + (last > first ? '-' + numbers[last] : "");
    }
    return text;
}

// The name without its final digits.
std::string_view stem(std::string_view name) {
    constexpr size_t kMostDigits = 9;
    const size_t size = name.find_last_not_of("0123456789") + 1;
    return name.size() - size > kMostDigits ? name : name.substr(0, size);
}

}  // namespace

std::optional<Names> expand_hosts(std::string_view text) {
    if (std::ranges::count(text, '[') != std::ranges::count(text, ']')) return std::nullopt;
    std::string commas(text);
    std::ranges::replace_if(commas, is_space, ',');
    Names names;
    size_t longest = 0;
    for (const auto& pattern : split(commas)) {
        const auto more = expand_pattern(pattern);
        if (!more) return std::nullopt;
        longest = std::max(longest, longest_of(*more));
        if (is_too_much(names.size() + more->size(), longest)) return std::nullopt;
        names.insert(names.end(), more->begin(), more->end());
    }
    return names;
}

std::string compress_hosts(const Names& names) {
    std::string text;
    for (size_t i = 0; i < names.size();) {
        if (i) text += ',';
        const auto prefix = stem(names[i]);
        Names numbers;
        for (size_t j = i; j < names.size() && stem(names[j]) == prefix && names[j] != prefix;
             ++j) {
            numbers.push_back(names[j].substr(prefix.size()));
        }
        text += numbers.size() < 2 ? names[i]
                                   : std::string(prefix) + '[' + compress_ranges(numbers) + ']';
        i += std::max<size_t>(numbers.size(), 1);
    }
    return text;
}

std::optional<std::vector<uint32_t>> expand_numbers(std::string_view text) {
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    const auto texts = expand_ranges(text);
    if (!texts) return std::nullopt;
    std::vector<uint32_t> numbers;
    for (const auto& number : *texts) numbers.push_back(parse_number(number).value_or(0));
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
}

std::string compress_numbers(const std::vector<uint32_t>& numbers) {
    Names texts;
    for (const uint32_t number : numbers) texts.push_back(std::to_string(number));
    return compress_ranges(texts);
}

}  // namespace ledger::conf
