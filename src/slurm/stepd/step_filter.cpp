#include "slurm/stepd/step_filter.h"

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string_view>
#include <vector>

#include "devices/devices.h"
#include "devices/failure.h"

namespace ledger::stepd {
namespace {

using devices::DeviceError;
using devices::DeviceNumbers;

constexpr std::string_view kStockProgramName = "Slurm_Cgroup_v2";
constexpr std::string_view kUnifiedHierarchy = "0::";
constexpr unsigned long kExitingFlag = 0x4;  // The kernel's PF_EXITING.
constexpr int kFieldsBeforeFlags = 6;        // In /proc/PID/stat, after the command.

template <typename Function, typename... Arguments>
void call(Function function, const std::string& cgroup, Arguments... arguments) {
    ledger_device_error error;
    if (const int code = function(cgroup.c_str(), arguments..., &error)) {
        throw DeviceError(code, error.message, error.verifier);
    }
}

uint32_t deny(const std::string& cgroup, const DeviceNumbers& denied) {
    std::vector<ledger_device_rule> rules;
    for (const devices::DeviceNumber& number : denied) {
        rules.push_back({false, number.type, static_cast<int32_t>(number.major),
                         static_cast<int32_t>(number.minor), LEDGER_DEVICE_ALL_ACCESS});
    }
    uint32_t program = 0;
    call(ledger_devices_confine, cgroup, rules.data(), rules.size(), &program);
    return program;
}

bool is_named(const std::filesystem::path& cgroup, std::string_view prefix) {
    return cgroup.filename().string().starts_with(prefix);
}

}  // namespace

StepFilter::StepFilter(std::string cgroup_mount, DeviceNumbers denied)
    : cgroup_mount_(std::move(cgroup_mount)), denied_(std::move(denied)) {
    if (denied_.empty()) return;
    const std::filesystem::path own = cgroup_of("self");
    if (own.filename() != "slurm" || !is_named(own.parent_path(), "step_")) {
        throw DeviceError(ENOENT, "slurmstepd is not in a step's cgroup, but in " + own.string());
    }
    program_ = deny(own.parent_path(), denied_);
    call(ledger_devices_verify, own.parent_path() / "user", *program_);
}

void StepFilter::admit(pid_t process, const DeviceNumbers& denied_to_task) {
    DeviceNumbers further;
    for (const devices::DeviceNumber& number : denied_to_task) {
        if (!denied_.contains(number)) further.insert(number);
    }
    if (!program_ && further.empty()) return;
    const std::string cgroup = cgroup_of(std::to_string(process));
    if (program_) call(ledger_devices_verify, cgroup, *program_);
    if (!further.empty()) narrow(cgroup, further);
}

std::string StepFilter::cgroup_of(const std::string& process) const {
    const std::string path = "/proc/" + process + "/cgroup";
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(kUnifiedHierarchy)) {
            return cgroup_mount_ + line.substr(kUnifiedHierarchy.size());
        }
    }
    throw DeviceError(ENOENT, "cannot find a cgroup v2 in " + path);
}

// task/cgroup's program, where it loaded, was made from the same binding and admits no other.
void StepFilter::narrow(const std::string& task_cgroup, const DeviceNumbers& denied) {
    if (!is_named(task_cgroup, "task_") || is_named(task_cgroup, "task_special") ||
        !narrowed_.insert(task_cgroup).second) {
        throw DeviceError(ENOENT, "a task has no cgroup of its own, but is in " + task_cgroup);
    }
    ledger_device_program holder{};
    call(ledger_devices_exclusive_program, task_cgroup, &holder);
    const bool is_stocks = holder.id != 0 && holder.name == kStockProgramName;
    call(ledger_devices_verify, task_cgroup, is_stocks ? holder.id : deny(task_cgroup, denied));
}

bool is_gone(pid_t process) {
    std::ifstream file("/proc/" + std::to_string(process) + "/stat");
    if (!file) return errno == ENOENT || errno == ESRCH;
    std::string status;
    std::getline(file, status, '\0');
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    std::string skipped;
    for (int field = 0; field < kFieldsBeforeFlags; ++field) fields >> skipped;
    unsigned long flags = 0;
    if (fields >> flags) return (flags & kExitingFlag) != 0;
    // It can be reaped between the opening and the reading.
    return kill(process, 0) != 0 && errno == ESRCH;
}

}  // namespace ledger::stepd
