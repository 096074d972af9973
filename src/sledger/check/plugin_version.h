// Reads which Slurm a plugin was built for, without loading it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ledger::sledger {

// The value of the symbol plugin_version. Nothing if the file is not such a plugin.
std::optional<uint32_t> read_plugin_version(const std::string& path);

// "22.05.8"
std::string slurm_version_text(uint32_t version);

}  // namespace ledger::sledger
