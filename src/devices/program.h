// Turns a policy into BPF instructions.
#pragma once

#include <linux/bpf.h>

#include <vector>

#include "devices/policy.h"

namespace ledger::devices {

using Program = std::vector<bpf_insn>;

// The program has no jump, so the verifier's work is linear in the exceptions on every kernel.
Program compile(const Policy& policy);

}  // namespace ledger::devices
