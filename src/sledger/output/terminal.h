// All that sledger prints goes through here, so that text from users can do nothing to a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sledger/output/json.h"

namespace ledger::sledger {

// Writes as \xNN whatever could move the cursor, change the terminal or reorder the line.
std::string printable(std::string_view text);

// Each prints one line, made printable.
void print_line(std::string_view text = {});
void warn(std::string_view text);

void print(const Json& json);

// Prints aligned columns. The first row is the heading.
using Row = std::vector<std::string>;
void print_table(const std::vector<Row>& rows);

// In local time, as Slurm prints it.
std::string time_text(int64_t time);

}  // namespace ledger::sledger
