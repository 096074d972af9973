// What must come before any of Slurm's private headers, in C++ or in C.
#pragma once

#ifdef __cplusplus
// Slurm includes these as C, but they have C++ in them.
#include <pthread.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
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
