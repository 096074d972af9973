// What must come before Slurm's private headers in a preloaded library.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "slurm/compat/prelude.h"

#include "config.h"
#include "slurm/slurm.h"
#include "slurm/slurm_errno.h"

#define EXPORTED __attribute__((visibility("default")))
