// Compares the configured devices with the files that the node has now.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace ledger::devices {

struct DeviceNumber {
    char type;  // 'b' or 'c'
    uint32_t major;
    uint32_t minor;

    auto operator<=>(const DeviceNumber&) const = default;  // NOLINT(modernize-use-nullptr)
};

using DeviceNumbers = std::set<DeviceNumber>;

struct Device {
    std::string path;
    DeviceNumber number;
    bool granted = false;  // To the job, step or task at hand.
};

// The device that a path leads to, if it leads to one.
std::optional<DeviceNumber> device_at(const std::string& path);

// Those whose file is gone, or is now another device.
std::vector<Device> missing_devices(std::span<const Device> configured);

// Devices that are not configured, but differ from one that is only in their minor number and in
// the digits that end their name: nvidia7 beside nvidia0, but not nvidiactl. Links are followed.
// Throws DeviceError if a directory exists but cannot be read.
std::vector<Device> unlisted_siblings(std::span<const Device> configured);

// The numbers to deny: those that no granted entry has. One device may have several entries.
DeviceNumbers not_granted(std::span<const Device> devices);

}  // namespace ledger::devices
