// What the files that define the select plugin's C symbols have in common.
#pragma once

#include "slurm/compat/plugin_id.h"
#include "slurm/ctld/controller.h"

#define LEDGER_EXPORT extern "C" __attribute__((visibility("default")))

LEDGER_EXPORT const char plugin_type[];
LEDGER_EXPORT const uint32_t plugin_version;

namespace ledger::ctld {

template <typename Call>
int with_controller(Call call) noexcept {
    adopt_cons_tres_id();
    Controller* controller = Controller::instance();
    return controller != nullptr ? call(*controller) : SLURM_ERROR;
}

}  // namespace ledger::ctld
