#include "slurm/stepd/rpc.h"

#include <sys/wait.h>

#include <cerrno>

#include "slurm/stepd/headers.h"

namespace ledger::stepd {
namespace {

// Names a job in whichever of three ways the called function wants.
class JobName {
public:
    explicit JobName(JobId job) {
        id_.job_id = static_cast<uint32_t>(job);
        id_.step_id = NO_VAL;
        id_.step_het_comp = NO_VAL;
    }
    operator uint32_t() const { return id_.job_id; }
    operator slurm_step_id_t() const { return id_; }
    operator slurm_step_id_t*() { return &id_; }

private:
    slurm_step_id_t id_{};
};

// Some functions return the error, and others leave it in errno.
int error_of(int result) { return result == SLURM_ERROR ? errno : result; }

void log_refusal(const char* request, int result) {
    const int code = error_of(result);
    if (code == SLURM_SUCCESS || code == ESLURM_ALREADY_DONE) return;
    log_error(std::string("slurmctld did not ") + request + ": " + slurm_strerror(code));
}

std::string admin_comment_of(JobId job) {
    job_info_msg_t* jobs = nullptr;
    if (slurm_load_job(&jobs, JobName(job), SHOW_ALL) != SLURM_SUCCESS) return {};
    const char* found = jobs->record_count > 0 ? jobs->job_array[0].admin_comment : nullptr;
    std::string comment = found != nullptr ? found : "";
    slurm_free_job_info_msg(jobs);
    return comment;
}

template <typename Update>
void address_to(JobId job, Update& update) {
    if constexpr (requires { update.job_id; }) {
        update.job_id = JobName(job);
    } else {
        update.step_id.job_id = JobName(job);
    }
}

}  // namespace

void drain_node(const std::string& reason) {
    std::string text = reason;
    update_node_msg_t update;
    slurm_init_update_node_msg(&update);
    update.node_names = ::conf->node_name;
    update.node_state = NODE_STATE_DRAIN;
    update.reason = text.data();
    log_refusal("drain the node", slurm_update_node(&update));
}

bool requeue_job(JobId job) {
    const int code = error_of(slurm_requeue(JobName(job), JOB_RUNNING));
    if (code == SLURM_SUCCESS || code == ESLURM_JOB_PENDING) return true;
    if (code != ESLURM_DISABLED && code != ESLURM_BATCH_ONLY) log_refusal("requeue the job", code);
    return false;
}

void fail_job(JobId job) {
    log_refusal("end the job", slurm_complete_job(JobName(job), W_EXITCODE(EXIT_FAILURE, 0)));
}

void notify_job(JobId job, const std::string& text) {
    std::string message = text;
    log_refusal("notify the job", slurm_notify_job(JobName(job), message.data()));
}

void annotate_job(JobId job, const std::string& text) {
    std::string comment = admin_comment_of(job);
    comment += comment.empty() ? text : "; " + text;
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
    address_to(job, update);
    update.admin_comment = comment.data();
    log_refusal("annotate the job", slurm_update_job(&update));
}

}  // namespace ledger::stepd
