// Places an advance reservation for the releases that ask the select plugin directly.
#pragma once

#include "core/plan/reserve.h"
#include "slurm/ctld/ledger_sync.h"

namespace ledger::ctld {

// Returns the chosen nodes, or null. For a reservation of cores, `*cores` comes in as those that
// are taken and goes out as those chosen, numbered across the whole cluster.
Bitmap place_reservation(LedgerSync& ledger_sync, const ReservationRequest& request,
                         bitstr_t* nodes, bitstr_t** cores);

}  // namespace ledger::ctld
