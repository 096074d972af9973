#include "devices/inventory.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>
#include <string_view>
#include <tuple>

#include "devices/failure.h"

namespace ledger::devices {
namespace {

namespace fs = std::filesystem;

// Control devices that are named like the MIG instances beside them.
constexpr std::array<std::string_view, 3> kNumberedControlDevices = {"nvidia-cap0", "nvidia-cap1",
                                                                     "nvidia-cap2"};

// What the devices of one kind in one directory have in common.
struct Family {
    std::set<std::string, std::less<>> names;  // Of the members that are configured.
    std::set<std::pair<char, uint32_t>> drivers;
};
using FamiliesByStem = std::map<std::string, Family, std::less<>>;

// The name without its final digits, if it has any.
std::optional<std::string_view> stem_of(std::string_view name) {
    const size_t length = name.find_last_not_of("0123456789") + 1;
    if (length == name.size()) return std::nullopt;
    return name.substr(0, length);
}

bool is_control_device(std::string_view name) {
    return std::count(kNumberedControlDevices.begin(), kNumberedControlDevices.end(), name) != 0;
}

fs::path resolved(const std::string& path) {
    std::error_code failed;
    if (!fs::is_symlink(path, failed)) return path;
    fs::path target = fs::canonical(path, failed);
    return failed ? fs::path(path) : target;
}

std::map<std::string, FamiliesByStem> families_by_directory(std::span<const Device> configured) {
    std::map<std::string, FamiliesByStem> directories;
    for (const Device& device : configured) {
        const fs::path path = resolved(device.path);
        const std::string name = path.filename();
        if (const auto stem = stem_of(name)) {
            Family& family = directories[path.parent_path()][std::string(*stem)];
            family.names.insert(name);
            family.drivers.emplace(device.number.type, device.number.major);
        }
    }
    return directories;
}

std::vector<std::string> names_in(const std::string& directory) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(directory.c_str()), closedir);
    std::vector<std::string> names;
    while (listing) {
        errno = 0;
        const dirent* entry = readdir(listing.get());
        if (entry == nullptr) break;
        names.emplace_back(entry->d_name);
    }
    const int code = errno;
    if (code != 0 && code != ENOENT)
        throw DeviceError::cannot("list the devices in " + directory, code);
    return names;
}

std::optional<Device> as_sibling(const std::string& directory, const std::string& name,
                                 const FamiliesByStem& families) {
    const auto stem = stem_of(name);
    const auto found = stem ? families.find(*stem) : families.end();
    if (found == families.end()) return std::nullopt;
    const Family& family = found->second;
    if (family.names.contains(name) || is_control_device(name)) return std::nullopt;

    const std::string path = directory + "/" + name;
    const auto number = device_at(path);
    if (!number || !family.drivers.contains({number->type, number->major})) return std::nullopt;
    return Device{path, *number};
}

}  // namespace

std::optional<DeviceNumber> device_at(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    if (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode)) return std::nullopt;
    return DeviceNumber{S_ISCHR(status.st_mode) ? 'c' : 'b', major(status.st_rdev),
                        minor(status.st_rdev)};
}

std::vector<Device> missing_devices(std::span<const Device> configured) {
    std::vector<Device> missing;
    for (const Device& device : configured) {
        if (device_at(device.path) != device.number) missing.push_back(device);
    }
    return missing;
}

std::vector<Device> unlisted_siblings(std::span<const Device> configured) {
    DeviceNumbers listed;
    for (const Device& device : configured) listed.insert(device.number);

    std::vector<Device> siblings;
    for (const auto& [directory, families] : families_by_directory(configured)) {
        for (const std::string& name : names_in(directory)) {
            const auto sibling = as_sibling(directory, name, families);
            if (sibling && !listed.contains(sibling->number)) siblings.push_back(*sibling);
        }
    }
    std::sort(siblings.begin(), siblings.end(), [](const Device& left, const Device& right) {
        return std::tie(left.number, left.path) < std::tie(right.number, right.path);
    });
    return siblings;
}

DeviceNumbers not_granted(std::span<const Device> devices) {
    DeviceNumbers denied;
    for (const Device& device : devices) denied.insert(device.number);
    for (const Device& device : devices) {
        if (device.granted) denied.erase(device.number);
    }
    return denied;
}

}  // namespace ledger::devices
