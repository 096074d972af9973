// A cgroup and device files that a test makes for itself. No device is ever opened.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "devices/inventory.h"

namespace ledger::devices {

// Gives each test a directory for device files. Needs root.
class DeviceFiles : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    Device make_device(const std::string& name, const DeviceNumber& number) const;

    std::filesystem::path files_;
};

struct Request {
    DeviceNumber device;
    uint32_t access;  // Mknod alone, or read, write or both.
};

// Also gives it a place in the cgroup v2 hierarchy.
class Sandbox : public DeviceFiles {
protected:
    void SetUp() override;
    void TearDown() override;

    // Makes the cgroup and its parents, and returns its directory.
    std::string make_cgroup(const std::string& name) const;

    // Runs the action while this process is in the cgroup.
    void inside(const std::string& cgroup, const std::function<void()>& action) const;

    // Whether the kernel allows each request to a process in the cgroup.
    std::vector<bool> verdicts(const std::string& cgroup,
                               const std::vector<Request>& requests) const;
    bool may_read(const std::string& cgroup, const DeviceNumber& device) const;

    std::string mount_;

private:
    std::string home_;
    std::filesystem::path top_;
};

// Attaches a program that allows everything, as another owner of the cgroup might.
void attach_permissive(const std::string& cgroup, const char* name, uint32_t mode);

}  // namespace ledger::devices
