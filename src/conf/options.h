// The settings in ledger.conf. ledger.conf(5) describes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "conf/syntax.h"

namespace ledger {

enum class PlacementPolicy { kLedger, kStock };
enum class AuditMode { kPeriodic, kAlways };

// To add a key: add its field here, its row in options.cpp and its entry in ledger.conf.5.
struct Options {
    PlacementPolicy placement = PlacementPolicy::kLedger;
    AuditMode audit = AuditMode::kPeriodic;
    bool deny_unlisted_devices = true;
    bool drain_on_missing_device = true;
    std::string state_dir;            // Empty means <StateSaveLocation>/ledger.
    std::string snapshot_dir;         // Empty means the state directory.
    uint32_t snapshot_interval = 10;  // Seconds; 0 is off.
    bool why_comment = false;
    uint32_t suspicion_half_life = 3600;  // Seconds; 0 means that no node is ever suspect.
    std::string receipt_dir;              // Empty means that no receipts are kept.

    bool operator==(const Options&) const = default;
};

// These throw a conf::Error for the first mistake. A file that does not exist gives the defaults.
Options load_options(const std::string& path);
Options options_from(const conf::Document& document);

// Where slurm.conf is: $SLURM_CONF, or else the first of the usual places that has one.
std::string find_slurm_conf();

// Where ledger.conf is: beside slurm.conf.
std::string options_path(std::string_view slurm_conf_path);

// The directory for the health records.
std::string state_directory(const Options& options, std::string_view state_save_location);
std::string snapshot_directory(const Options& options, std::string_view state_save_location);

}  // namespace ledger
