#include "slurm/stepd/launch.h"

#include "devices/failure.h"
#include "slurm/stepd/denied_devices.h"
#include "slurm/stepd/rpc.h"
#include "slurm/stepd/setup.h"

namespace ledger::stepd {
namespace {

void drain_for(const std::string& cause) {
    log_error("draining the node: " + cause);
    drain_node("bpf_devices: " + cause);
}

}  // namespace

bool Launch::confine() {
    try {
        attach_filter();
    } catch (const std::exception& cause) {
        refuse(cause);
    }
    return !(refused_ && step_.is_extern());
}

bool Launch::admit_task(TaskIndex task) {
    admit(step_.pid_of(task), task);
    if (refused_) log_error(message_);
    return !refused_;
}

bool Launch::admit_adopted(pid_t process) {
    admit(process, std::nullopt);
    return !refused_;
}

// slurmctld itself requeues or fails a job whose batch step reports a failed launch. After any
// other step the script or shell would carry on, and the job could end as COMPLETED.
void Launch::finish() const {
    if (refused_ && !step_.is_batch() && !step_.is_extern()) stop_job();
}

void Launch::attach_filter() {
    const Settings node = settings();
    if (uses_cgroup_v1(node)) return;
    require_stacking(node);
    DeniedDevices found = find_denied_devices(node, step_.devices());
    if (found.step_lacks_device) throw std::runtime_error(found.missing);
    if (!found.missing.empty()) drain_for(found.missing);
    filter_.emplace(node.cgroup_mount, std::move(found.denied));
}

void Launch::admit(pid_t process, std::optional<TaskIndex> task) {
    if (refused_ || !filter_) return;
    try {
        filter_->admit(process, task ? devices::not_granted(step_.devices_of(*task))
                                     : devices::DeviceNumbers{});
    } catch (const std::exception& cause) {
        // A task that was killed while it waited is no fault of the node.
        if (!is_gone(process)) refuse(cause);
    }
}

void Launch::refuse(const std::exception& cause) {
    refused_ = true;
    step_.mark_failed();
    message_ = "not started on " + settings().node_name +
               ", where the job's devices cannot be guaranteed: " + cause.what();
    const auto* failure = dynamic_cast<const devices::DeviceError*>(&cause);
    if (failure != nullptr && !failure->verifier().empty()) {
        log_error("the verifier's log ends: " + failure->verifier());
    }
    drain_for(cause.what());
    // The extern step has no streams, and slurmd would hold or cancel its job.
    if (step_.is_extern()) stop_job();
}

void Launch::stop_job() const {
    const JobId job = step_.job();
    if (requeue_job(job)) return;
    if (step_.is_extern()) {
        const std::string text = "task/bpf_devices: " + message_;
        notify_job(job, text);
        annotate_job(job, text);
    }
    fail_job(job);
}

}  // namespace ledger::stepd
