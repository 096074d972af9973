// Checks that the plugins are installed, and were built for the Slurm that is.
#include "conf/text.h"
#include "sledger/check/finding.h"
#include "sledger/check/plugin_version.h"

namespace ledger::sledger {
namespace {

std::string plugin_path(const Subject& subject) {
    const auto setting = subject.config.setting("PluginDir");
    return setting.empty() ? LEDGER_SLURM_LIBDIR : std::string(setting);
}

// The one that Slurm would load, or nothing.
std::string find_plugin(const Subject& subject, const std::string& file) {
    for (auto path : conf::split(plugin_path(subject), ':')) {
        path += '/' + file;
        if (subject.hardware.exists(path)) return subject.hardware.root + path;
    }
    return {};
}

void check_plugin(const Subject& subject, const conf::Pair& setting, const std::string& file,
                  Findings& findings) {
    const std::string path = find_plugin(subject, file);
    if (path.empty()) {
        findings.push_back({Severity::kError, "plugin-missing", setting.where,
                            file + " is not in " + plugin_path(subject) +
                                "; install it, or add its directory to PluginDir"});
        return;
    }
    const auto ours = read_plugin_version(path);
    // Every Slurm has this plugin, and it is upgraded with the daemons.
    const auto installed = read_plugin_version(find_plugin(subject, "select_linear.so"));
    if (!ours) {
        findings.push_back({Severity::kError, "plugin-version", setting.where,
                            path + " is not a Slurm plugin; install it again"});
    } else if (!installed) {
        findings.push_back({Severity::kError, "plugin-missing", setting.where,
                            "Slurm's own plugins are not in " + plugin_path(subject)});
    } else if (*ours != *installed) {
        findings.push_back({Severity::kError, "plugin-version", setting.where,
                            path + " was built for Slurm " + slurm_version_text(*ours) + ", but " +
                                slurm_version_text(*installed) + " is installed; rebuild it"});
    }
}

}  // namespace

void check_plugins(const Subject& subject, Findings& findings) {
    const conf::Pair* select = subject.config.settings.find("SelectType");
    // Under the stock name, the first file in PluginDir may be ours too.
    if (select && conf::list_has("select/cons_tres_ledger,select/cons_tres", select->value)) {
        const std::string name = conf::lower(select->value.substr(select->value.find('/') + 1));
        check_plugin(subject, *select, "select_" + name + ".so", findings);
    }
    const conf::Pair* task = subject.config.settings.find("TaskPlugin");
    if (task && task->value.find("bpf_devices") != std::string::npos) {
        check_plugin(subject, *task, "task_bpf_devices.so", findings);
    }
}

}  // namespace ledger::sledger
