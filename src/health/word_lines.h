// Lines of space-separated words, in which any text can be a word.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ledger::health {

using Words = std::vector<std::string>;

// Writes spaces, control characters and % as %XX. The line ends with a newline.
std::string join_words(std::initializer_list<std::string_view> words);

// Nothing unless every line is whole and has exactly `width` words.
std::optional<std::vector<Words>> split_lines(std::string_view text, size_t width);

// A number that is small enough to add to another of its kind.
std::optional<int64_t> parse_amount(std::string_view word);

}  // namespace ledger::health
