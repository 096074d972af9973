// The SPANK plugin that records how a batch script ended, and ends a needless rerun at once.
//
// Whatever goes wrong here, the job runs as it would without the plugin.
//
// With SlurmdParameters=contain_spank, task_post_fork and task_exit each run in a short-lived clone
// of slurmstepd. It shares slurmstepd's memory, but has its own copies of the descriptors and is in
// the job's namespace. So only init opens descriptors and starts processes, and those two hooks
// do no more than talk to the watcher.
#include <slurm/slurm.h>
#include <sys/wait.h>

extern "C" {  // Not every release's header declares the hooks as extern "C".
#include <slurm/spank.h>
}

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <stdexcept>

#include "conf/options.h"
#include "health/receipts.h"
#include "helper.h"
#include "script_end.h"

namespace ledger::receipt {
namespace {

constexpr std::chrono::milliseconds kTimeout{20000};

struct BatchStep {
    std::string directory;
    health::Receipt receipt;                   // Of this run, so far.
    std::optional<health::Receipt> done = {};  // Of the lost run, if that did the work.
    util::Descriptor watcher = util::Descriptor();
    bool is_watched = false;  // Another plugin's failure can keep task_post_fork from running.
};

// Null in every other kind of step.
std::unique_ptr<BatchStep> step;

std::string receipt_directory(int count, char** arguments) {
    std::string path = options_path(find_slurm_conf());
    for (int i = 0; i < count; ++i) {
        const std::string argument = arguments[i];
        if (!argument.starts_with("conf=/")) {
            throw std::runtime_error("unknown argument " + argument + "; there is only conf=/PATH");
        }
        path = argument.substr(argument.find('/'));
    }
    std::string directory = load_options(path).receipt_dir;
    if (directory.empty()) throw std::runtime_error(path + " does not set ReceiptDir");
    return directory;
}

std::optional<health::Receipt> earlier_receipt(const BatchStep& batch) {
    const auto socket = start_helper([&](int to_stepd) {
        health::ReceiptDirectory receipts(batch.directory);
        const auto receipt = receipts.read(batch.receipt.job_id);
        send_message(to_stepd, receipt ? health::encode(*receipt) : receipts.problem());
    });
    const std::string answer =
        receive_message(socket.get(), kTimeout).value_or(batch.directory + " does not answer");
    auto receipt = health::decode_receipt(answer);
    if (!receipt && !answer.empty()) slurm_error("ledger_receipt: %s", answer.c_str());
    return receipt;
}

// Only the controller knows whether this run follows a loss, or was asked for.
bool is_needless_rerun(const health::Receipt& earlier, uint32_t user_id) {
    job_info_msg_t* jobs = nullptr;
    if (slurm_load_job_user(&jobs, user_id, SHOW_ALL) != SLURM_SUCCESS) {
        throw std::runtime_error("cannot ask slurmctld why the job runs again");
    }
    const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(jobs,
                                                                           slurm_free_job_info_msg);
    for (uint32_t i = 0; i < jobs->record_count; ++i) {
        const auto& job = jobs->job_array[i];
        if (job.job_id != earlier.job_id || !job.system_comment) continue;
        const auto lost = health::find_lost_run(job.system_comment);
        return lost && health::caused_last_restart(*lost, job.restart_cnt) &&
               health::shows_finished(earlier, *lost, user_id);
    }
    return false;
}

// Runs in the watcher process.
void record_end(BatchStep& batch, pid_t stepd, int socket) {
    const auto status = await_script_end(stepd, socket);
    if (!status || !WIFEXITED(*status)) return send_message(socket, {});
    batch.receipt.finished = std::time(nullptr);
    batch.receipt.exit_code = WEXITSTATUS(*status);
    health::ReceiptDirectory receipts(batch.directory);
    receipts.write(batch.receipt);
    send_message(socket, receipts.problem());
}

void begin_step(spank_t spank, int count, char** arguments) {
    uint32_t step_id = 0;
    if (spank_context() != S_CTX_REMOTE) return;
    if (spank_get_item(spank, S_JOB_STEPID, &step_id) != ESPANK_SUCCESS) return;
    if (step_id != SLURM_BATCH_SCRIPT) return;

    health::Receipt receipt;
    spank_get_item(spank, S_JOB_ID, &receipt.job_id);
    spank_get_item(spank, S_JOB_UID, &receipt.user_id);
    // From slurmstepd's own environment, not the job's.
    if (const char* node = std::getenv("SLURMD_NODENAME")) receipt.node = node;
    receipt.started = std::time(nullptr);
    step = std::make_unique<BatchStep>(BatchStep{receipt_directory(count, arguments), receipt});
    const pid_t stepd = getpid();
    step->watcher = start_helper([&](int socket) { record_end(*step, stepd, socket); });

    const auto earlier = earlier_receipt(*step);
    if (earlier && is_needless_rerun(*earlier, receipt.user_id)) step->done = earlier;
}

void watch_script(spank_t spank) {
    pid_t script = 0;
    if (!step->watcher) return;
    if (spank_get_item(spank, S_TASK_PID, &script) != ESPANK_SUCCESS) return;
    send_message(step->watcher.get(), std::to_string(script));
    if (receive_message(step->watcher.get(), kTimeout) != kWatching) {
        throw std::runtime_error("cannot watch the batch script");
    }
    step->is_watched = true;
}

// Runs in the script's own process, as its user.
void skip_finished_work() {
    if (!step->done) return;
    dprintf(STDERR_FILENO,
            "ledger_receipt: this job already finished on %s at %s with exit code %d, "
            "and is not run again\n",
            step->done->node.c_str(), health::utc_text(step->done->finished).c_str(),
            step->done->exit_code);
    _exit(step->done->exit_code);
}

void pass_on_status(spank_t spank) {
    int status = 0;
    if (!step->is_watched) return;
    if (spank_get_item(spank, S_TASK_EXIT_STATUS, &status) != ESPANK_SUCCESS) return;
    const int socket = step->watcher.get();
    // The watcher may have seen the end for itself, and gone.
    auto problem = receive_message(socket, {});
    if (!problem) {
        send_message(socket, std::to_string(status));
        problem = receive_message(socket, kTimeout);
    }
    if (problem && !problem->empty()) throw std::runtime_error(*problem);
}

template <typename Work>
int guarded(Work work) noexcept {
    try {
        work();
    } catch (const std::exception& failure) {
        slurm_error("ledger_receipt: %s", failure.what());
    }
    return ESPANK_SUCCESS;
}

}  // namespace
}  // namespace ledger::receipt

namespace receipt = ledger::receipt;

#pragma GCC visibility push(default)
extern "C" {

// What SPANK_PLUGIN() defines, which in C++ would not be exported.
extern const char plugin_name[] = "ledger_receipt";
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned int spank_plugin_version = 1;
}
#pragma GCC visibility pop

// spank.h has declared these already, so only an attribute can export them.
#define HOOK extern "C" __attribute__((visibility("default"))) int

HOOK slurm_spank_init(spank_t spank, int count, char** arguments) {
    return receipt::guarded([&] { receipt::begin_step(spank, count, arguments); });
}

HOOK slurm_spank_task_post_fork(spank_t spank, int, char**) {
    return receipt::step ? receipt::guarded([&] { receipt::watch_script(spank); }) : 0;
}

HOOK slurm_spank_task_init(spank_t, int, char**) {
    return receipt::step ? receipt::guarded(receipt::skip_finished_work) : 0;
}

HOOK slurm_spank_task_exit(spank_t spank, int, char**) {
    return receipt::step ? receipt::guarded([&] { receipt::pass_on_status(spank); }) : 0;
}
