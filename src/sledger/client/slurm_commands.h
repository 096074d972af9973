// Asks the cluster through Slurm's own commands, whose output changes less between releases than
// libslurm does. These throw CommandError.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ledger::sledger {

// Runs a command, with no shell, and returns what it printed. Times come as seconds since 1970.
std::string run_slurm(const std::vector<std::string>& words);

// One job or node, by the names of squeue's and sinfo's --Format.
class Fields {
public:
    void set(const std::string& name, std::string_view value);
    // Empty for Slurm's "(null)" and "N/A".
    [[nodiscard]] const std::string& text(const std::string& name) const {
        return values_.at(name);
    }
    // 0 unless it is a number.
    [[nodiscard]] uint64_t number(const std::string& name) const;

private:
    std::map<std::string, std::string> values_;
};

// Runs squeue or sinfo with these fields. A value may hold any text: the separator is random.
std::vector<Fields> query(std::vector<std::string> words, const std::vector<std::string>& fields);

}  // namespace ledger::sledger
