// Checks the settings and the kernel features that keep a job to its own devices.
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "conf/text.h"
#include "devices/failure.h"
#include "devices/loader.h"
#include "sledger/check/finding.h"

namespace ledger::sledger {
namespace {

// The names in a list such as TaskPlugin, without their "task/".
std::vector<std::string> plugin_names(std::string_view list) {
    auto names = conf::split(conf::lower(list));
    for (auto& name : names) name.erase(0, name.find('/') + 1);
    return names;
}

conf::Line cgroup_settings(const std::string& path, Findings& findings) {
    const conf::Document document = conf::read_document(path);
    add_syntax_errors(document.errors, findings);
    add_syntax_errors(document.tolerated, findings);
    conf::Line all;
    for (const auto& line : document.lines) {
        all.pairs.insert(all.pairs.end(), line.pairs.begin(), line.pairs.end());
    }
    return all;
}

conf::Location place_of(const conf::Pair* pair, const std::string& file) {
    return pair ? pair->where : conf::Location{file};
}

void check_task_plugins(const conf::ClusterConf& config, Severity severity, Findings& findings) {
    const auto names = plugin_names(config.setting("TaskPlugin"));
    const auto cgroup = std::ranges::find(names, "cgroup");
    if (cgroup < std::ranges::find(names, "bpf_devices")) return;
    std::string list;
    for (const auto& name : names) {
        if (!conf::list_has("none,cgroup,bpf_devices", name)) list += "task/" + name + ',';
    }
    const bool ours = std::ranges::count(names, "bpf_devices") != 0;
    findings.push_back(
        {severity,
         "task-plugin",
         place_of(config.settings.find("TaskPlugin"), config.path),
         ours ? "task/bpf_devices must come after task/cgroup"
              : "without task/cgroup, every job can use every GPU",
         {"TaskPlugin=" + list + "task/cgroup" + (ours ? ",task/bpf_devices" : "")}});
}

void check_kernel(const Subject& subject, const conf::Line& cgroup, Findings& findings) {
    const auto where = place_of(subject.config.settings.find("TaskPlugin"), subject.config.path);
    const conf::Pair* plugin = cgroup.find("CgroupPlugin");
    if (plugin && !conf::list_has("autodetect,cgroup/v2", plugin->value)) {
        findings.push_back({Severity::kError,
                            "cgroup-version",
                            plugin->where,
                            "task/bpf_devices needs cgroup v2",
                            {"CgroupPlugin=autodetect"}});
    }
    const conf::Pair* mount = cgroup.find("CgroupMountpoint");
    const std::string top = mount ? mount->value : "/sys/fs/cgroup";
    if (!subject.hardware.exists(top + "/cgroup.controllers")) {
        findings.push_back({Severity::kError, "cgroup-version", where,
                            "task/bpf_devices needs cgroup v2 at " + top +
                                "; boot with systemd.unified_cgroup_hierarchy=1"});
    }
    if (!subject.hardware.root.empty()) return;
    if (geteuid() != 0) {
        findings.push_back({Severity::kWarning, "bpf", where,
                            "only root can try whether the kernel loads device programs"});
        return;
    }
    try {
        devices::load(devices::compile({}));  // It is attached to nothing.
    } catch (const devices::DeviceError& error) {
        findings.push_back({Severity::kError, "bpf", where,
                            std::string("the kernel does not load device programs: ") +
                                std::strerror(error.code())});
    }
}

}  // namespace

void check_confinement(const Subject& subject, Findings& findings) {
    const auto& [config, node, hardware] = subject;
    const std::string path = conf::beside(config.path, "cgroup.conf");
    const conf::Line cgroup = cgroup_settings(path, findings);
    const bool ours = std::ranges::count(plugin_names(config.setting("TaskPlugin")), "bpf_devices");
    if (!ours && std::ranges::count(node.gres, "gpu", &conf::GresCount::name) == 0) return;

    const Severity severity = ours ? Severity::kError : Severity::kWarning;
    check_task_plugins(config, severity, findings);
    const conf::Pair* constrain = cgroup.find("ConstrainDevices");
    if (!constrain || conf::parse_boolean(constrain->value) != true) {
        findings.push_back({severity,
                            "constrain-devices",
                            place_of(constrain, path),
                            "without ConstrainDevices, every job can use every GPU",
                            {"ConstrainDevices=yes"}});
    }
    if (ours) check_kernel(subject, cgroup, findings);
}

}  // namespace ledger::sledger
