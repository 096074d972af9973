#include "sledger/check/finding.h"

#include <algorithm>

#include "config/hostlist.h"
#include "config/text.h"

namespace ledger::sledger {
namespace {

using Names = std::vector<std::string>;

// The values of a key that has one for each node of the line, or nothing.
Names each_value(const config::Line& line, const char* key, size_t count) {
    const config::Pair* pair = line.find(key);
    if (!pair) return {};
    const bool bare_range = pair->is("Port") && !pair->value.starts_with('[');
    auto values = config::expand_hosts(bare_range ? '[' + pair->value + ']' : pair->value);
    return values && values->size() == count ? *values : Names();
}

}  // namespace

void add_syntax_errors(const std::vector<config::Error>& errors, Findings& findings) {
    for (const auto& error : errors) {
        findings.push_back({Severity::kError, "syntax", error.where, error.message});
    }
}

config::Location Subject::where(std::string_view key) const {
    for (size_t i = node.line + 1; i-- > 0;) {
        const config::Line& line = site.lines[i];
        const bool applies = i == node.line || (line.head().is("NodeName") &&
                                                config::same_word(line.head().value, "DEFAULT"));
        if (applies && line.find(key)) return line.find(key)->where;
    }
    return node_line().head().where;
}

Names Subject::for_this_node(const config::Line& original, config::Line changed) const {
    const config::Pair* pair = original.find("NodeName");
    const Names names = pair ? config::expand_hosts(pair->value).value_or(Names()) : Names();
    const size_t place = std::ranges::find(names, node.name) - names.begin();
    if (names.size() < 2 || place == names.size()) return {changed.text()};
    config::Line others = original;
    for (const char* key : {"NodeName", "NodeHostname", "NodeAddr", "BcastAddr", "Port"}) {
        Names values = each_value(original, key, names.size());
        if (values.empty()) continue;
        changed.set(key, values[place]);
        values.erase(values.begin() + static_cast<std::ptrdiff_t>(place));
        others.set(key, config::compress_hosts(values));
    }
    return {others.text(), changed.text()};
}

}  // namespace ledger::sledger
