#include "health/word_lines.h"

#include <charconv>

namespace ledger::health {
namespace {

std::optional<Words> split_words(std::string_view line) {
    Words words(1);
    for (size_t i = 0; i < line.size(); ++i) {
        if (line[i] == ' ') {
            words.emplace_back();
        } else if (line[i] != '%') {
            words.back() += line[i];
        } else {
            uint8_t byte = 0;
            if (line.size() - i < 3) return std::nullopt;
            const char* digits = &line[i + 1];
            if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
                return std::nullopt;
            words.back() += static_cast<char>(byte);
            i += 2;
        }
    }
    return words;
}

}  // namespace

std::string join_words(std::initializer_list<std::string_view> words) {
    constexpr std::string_view kHex = "0123456789abcdef";
    std::string line;
    for (const auto word : words) {
        for (const unsigned char c : word) {
            if (c > ' ' && c <= '~' && c != '%') {
                line += static_cast<char>(c);
            } else {
                line += {'%', kHex[c >> 4], kHex[c & 15]};
            }
        }
        line += ' ';
    }
    line.back() = '\n';
    return line;
}

std::optional<std::vector<Words>> split_lines(std::string_view text, size_t width) {
    std::vector<Words> lines;
    while (!text.empty()) {
        const size_t end = text.find('\n');
        if (end == std::string_view::npos) return std::nullopt;
        auto words = split_words(text.substr(0, end));
        if (!words || words->size() != width) return std::nullopt;
        lines.push_back(std::move(*words));
        text.remove_prefix(end + 1);
    }
    return lines;
}

std::optional<int64_t> parse_amount(std::string_view word) {
    int64_t number = 0;
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, number);
    if (error != std::errc() || stop != end || number < 0 || number > INT64_MAX / 4) {
        return std::nullopt;
    }
    return number;
}

}  // namespace ledger::health
