// Tells a plugin that it is in the wrong Slurm, without reading any of that Slurm's structures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ledger {

// Slurm itself refuses a plugin of another version, but names only the plugin's. This names both.
std::optional<std::string> version_mismatch(uint32_t own_version);

}  // namespace ledger
