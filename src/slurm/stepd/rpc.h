// Requests from a node to slurmctld. Each waits for the answer, and logs a refusal.
#pragma once

#include <string>

#include "slurm/stepd/compat.h"

namespace ledger::stepd {

void drain_node(const std::string& reason);

// False if the job may still be running. A job that has already ended is left alone.
bool requeue_job(JobId job);

// Ends the job as FAILED.
void fail_job(JobId job);

// Shows the text in the job's srun or salloc.
void notify_job(JobId job, const std::string& text);

// Adds the text to the job's AdminComment.
void annotate_job(JobId job, const std::string& text);

}  // namespace ledger::stepd
