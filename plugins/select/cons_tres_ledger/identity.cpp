// Who the plugin says it is. In shadow mode it stands in for cons_tres under that very name.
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
