// What must come before Slurm's private headers in a preloaded library.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "ledger_config.h"

// Both projects are built with autoconf.
#undef PACKAGE
#undef PACKAGE_BUGREPORT
#undef PACKAGE_NAME
#undef PACKAGE_STRING
#undef PACKAGE_TARNAME
#undef PACKAGE_URL
#undef PACKAGE_VERSION
#undef VERSION

#include "config.h"
#include "slurm/slurm.h"
#include "slurm/slurm_errno.h"

#define EXPORTED __attribute__((visibility("default")))
