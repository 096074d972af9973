// The device filters of one step, within the cgroups that task/cgroup has made:
//
//   job_J              task/cgroup's filter, overridable
//     step_S           ours, which nothing below can hide
//       slurm          slurmstepd, and the user's --task-epilog
//       user           task/cgroup's, overridable
//         task_T       task/cgroup's, exclusive; or, if that failed to load, ours
//
// A cgroup holds programs of one mode only, and step_S is the level that task/cgroup leaves free.
// Everything here throws devices::DeviceError.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "devices/inventory.h"

namespace ledger::stepd {

class StepFilter {
public:
    // Denies the devices to the step of the calling slurmstepd.
    StepFilter(std::string cgroup_mount, devices::DeviceNumbers denied);

    // Proves that the process is denied the step's devices, and also `denied_to_task`.
    void admit(pid_t process, const devices::DeviceNumbers& denied_to_task);

private:
    std::string cgroup_of(const std::string& process) const;
    void narrow(const std::string& task_cgroup, const devices::DeviceNumbers& denied);

    std::string cgroup_mount_;
    devices::DeviceNumbers denied_;
    std::optional<uint32_t> program_;  // None when nothing is denied.
    std::set<std::string> narrowed_;
};

// Whether the process has exited or is doing so, and will run no more code.
bool is_gone(pid_t process);

}  // namespace ledger::stepd
