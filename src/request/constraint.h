// The text of --constraint, for the commands that do slurmctld's part in choosing a job's nodes.
#pragma once

#include <algorithm>

#include "conf/text.h"

namespace ledger::request {

struct Constraint {
    std::vector<std::string> features{};
    bool any_will_do = false;

    // Reads features that are joined either by | or by & and commas. It gives nothing for the rest
    // of Slurm's syntax: counts, brackets, parentheses, and both operators together.
    static std::optional<Constraint> parse(std::string text) {
        std::ranges::replace(text, ',', '&');
        const bool any = text.find('|') != std::string::npos;
        if (text.find_first_of(any ? "&*![(" : "*![(") != std::string::npos) return std::nullopt;
        return Constraint{conf::split(text, any ? '|' : '&'), any};
    }

    bool is_met_by(std::span<const std::string> of_node) const {
        const auto has = [&](const std::string& feature) {
            return std::ranges::any_of(of_node,
                                       [&](auto& own) { return conf::same_word(own, feature); });
        };
        return any_will_do ? std::ranges::any_of(features, has)
                           : std::ranges::all_of(features, has);
    }
};

}  // namespace ledger::request
