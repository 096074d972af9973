#include "slurm/stepd/setup.h"

#include <stdexcept>

#include "conf/options.h"
#include "slurm/stepd/denied_devices.h"

namespace ledger::stepd {

bool uses_cgroup_v1(const Settings& settings) { return settings.cgroup_plugin == "cgroup/v1"; }

void require_stacking(const Settings& settings) {
    if (settings.cgroup_plugin != "cgroup/v2") {
        throw std::runtime_error("cgroup.conf needs CgroupPlugin=cgroup/v2, not '" +
                                 settings.cgroup_plugin + "'");
    }
    if (settings.task_plugins.find("cgroup") > settings.task_plugins.find("bpf_devices")) {
        throw std::runtime_error("TaskPlugin needs task/cgroup before task/bpf_devices");
    }
    if (!settings.constrain_devices) {
        throw std::runtime_error("cgroup.conf needs ConstrainDevices=yes");
    }
}

void start_slurmd() {
    const Settings node = settings();
    if (uses_cgroup_v1(node)) {
        log_info("this node uses cgroup v1, where task/cgroup's device controller is in charge");
        return;
    }
    require_stacking(node);
    load_options(node.options_path);  // A mistake in the file stops slurmd.
    forget_logged_devices(node);
    publish_gres_files();
}

}  // namespace ledger::stepd
