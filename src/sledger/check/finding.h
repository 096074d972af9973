// What sledger check looks at, and what it reports.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/site.h"
#include "sledger/check/machine.h"

namespace ledger::sledger {

enum class Severity { kWarning, kError };

struct Finding {
    Severity severity;
    std::string code;  // Stable, for scripts. sledger(1) lists them.
    config::Location where;
    std::string message;
    std::vector<std::string> fix = {};  // The lines to put in place of that one.
};
using Findings = std::vector<Finding>;

void add_syntax_errors(const std::vector<config::Error>& errors, Findings& findings);

struct Subject {
    const config::Site& site;
    const config::Node& node;
    const Machine& machine;

    [[nodiscard]] const config::Line& node_line() const { return site.lines[node.line]; }
    // Where the node gets this key from: its own line, or a NodeName=DEFAULT before it.
    [[nodiscard]] config::Location where(std::string_view key) const;
    // `changed` in place of a line that may be about other nodes too, which keep theirs.
    [[nodiscard]] std::vector<std::string> for_this_node(const config::Line& original,
                                                         config::Line changed) const;
};

void check_shape(const Subject& subject, Findings& findings);
void check_gres(const Subject& subject, Findings& findings);
void check_confinement(const Subject& subject, Findings& findings);
void check_plugins(const Subject& subject, Findings& findings);

}  // namespace ledger::sledger
