#include "sledger/output/terminal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <ctime>

namespace ledger::sledger {
namespace {

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

bool is_harmless(char32_t code) {
    const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
    const bool control = code < 0x20 || within(0x7f, 0x9f);
    const bool layout =
        code == 0x61c || within(0x200e, 0x200f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
    return !control && !layout && !within(0xd800, 0xdfff) && code <= 0x10ffff;
}

// The size of the first character, or 0 unless it is well-formed and harmless.
size_t harmless_size(std::string_view text) {
    constexpr std::array<char32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<unsigned char>(text[0]);
    const size_t size = std::countl_one(lead);
    if (size == 0) return is_harmless(lead) ? 1 : 0;
    if (size == 1 || size > 4 || size > text.size()) return 0;
    char32_t code = lead & (0x7f >> size);
    for (const char byte : text.substr(1, size - 1)) {
        if (!is_continuation(byte)) return 0;
        code = code << 6 | (byte & 0x3f);
    }
    return code >= kSmallest[size] && is_harmless(code) ? size : 0;
}

size_t width_of(std::string_view text) {
    return text.size() - std::ranges::count_if(text, is_continuation);
}

}  // namespace

std::string printable(std::string_view text) {
    constexpr std::string_view kHex = "0123456789abcdef";
    std::string result;
    while (!text.empty()) {
        const size_t size = harmless_size(text);
        const auto byte = static_cast<unsigned char>(text[0]);
        result += text.substr(0, size);
        if (size == 0) result += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
        text.remove_prefix(std::max<size_t>(size, 1));
    }
    return result;
}

void print_line(std::string_view text) { std::puts(printable(text).c_str()); }

void warn(std::string_view text) { std::fprintf(stderr, "sledger: %s\n", printable(text).c_str()); }

void print(const Json& json) { std::puts(json_text(json).c_str()); }

void print_table(const std::vector<Row>& rows) {
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], width_of(printable(row[i])));
        }
    }
    for (const auto& row : rows) {
        std::string line;
        for (size_t i = 0; i < row.size(); ++i) {
            const std::string cell = printable(row[i]);
            line += cell;
            if (i + 1 < row.size()) line.append(widths[i] + 2 - width_of(cell), ' ');
        }
        print_line(line);
    }
}

std::string time_text(int64_t time) {
    const std::time_t seconds = time;
    std::tm parts{};
    std::array<char, 40> text{};
    if (!localtime_r(&seconds, &parts)) return std::to_string(time);
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts)};
}

}  // namespace ledger::sledger
