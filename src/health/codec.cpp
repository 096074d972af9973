#include "health/codec.h"

#include <algorithm>
#include <array>

#include "health/word_lines.h"

namespace ledger::health {
namespace {

using std::to_string;

// In the order of Kind.
constexpr std::array<std::string_view, 6> kKindNames{
    "resume_failed", "late_boot", "boot", "lost_step", "gres_short", "gres_restored"};

}  // namespace

std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::string encode(const Records& records) {
    std::string payload;
    for (const auto& [node, history] : records.nodes()) {
        for (const auto& event : history) {
            payload += join_words({node, to_string(event.at), name_of(event.kind), event.gres,
                                   to_string(event.amount), to_string(event.expected)});
        }
    }
    return payload;
}

std::optional<Records> decode_records(std::string_view payload) {
    const auto lines = split_lines(payload, 6);
    if (!lines) return std::nullopt;
    Records records;
    for (const auto& words : *lines) {
        const auto at = parse_amount(words[1]);
        const auto* name = std::ranges::find(kKindNames, words[2]);
        const auto amount = parse_amount(words[4]);
        const auto expected = parse_amount(words[5]);
        if (!at || name == kKindNames.end() || !amount || !expected) return std::nullopt;
        const auto kind = static_cast<Kind>(name - kKindNames.begin());
        records.add(words[0], {*at, kind, *amount, *expected, words[3]});
    }
    return records;
}

std::string encode(const Clearances& clearances) {
    std::string payload;
    for (const auto& [node, at] : clearances) payload += join_words({node, to_string(at)});
    return payload;
}

std::optional<Clearances> decode_clearances(std::string_view payload) {
    const auto lines = split_lines(payload, 2);
    if (!lines) return std::nullopt;
    Clearances clearances;
    for (const auto& words : *lines) {
        const auto at = parse_amount(words[1]);
        if (!at) return std::nullopt;
        clearances[words[0]] = *at;
    }
    return clearances;
}

}  // namespace ledger::health
