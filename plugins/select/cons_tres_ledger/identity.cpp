// The plugin's name, type and version. In shadow mode it takes the name of cons_tres.
#include "plugins/select/cons_tres_ledger/exports.h"

LEDGER_EXPORT const char plugin_name[] = "Trackable resources, booked in a ledger by job ID";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

#ifdef LEDGER_SHADOW
const char plugin_type[] = "select/cons_tres";
uint32_t plugin_id = ledger::ctld::kConsTresId;
#else
const char plugin_type[] = "select/cons_tres_ledger";
uint32_t plugin_id = ledger::ctld::kIdAtLoad;
#endif
