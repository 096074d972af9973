// The plugin's id, which has to be two things at once.
//
// Up to 24.11 most Slurm programs load every select plugin, and die if two have the same id, so
// ours must differ from cons_tres's when it is loaded. But the id also goes before each job's and
// node's plugin data, on the wire and in saved state, and whoever reads it must have a plugin with
// that id. Only cons_tres's id keeps those readable without this plugin. So the id is private at
// load. It becomes cons_tres's at once where no other plugin is loaded, and in slurmctld at the
// first callback; other programs correct it in whatever they pack. The private id is that of the
// Cray variant of cons_tres, because older scontrol reserves cores only under ids that it knows.
//
// From 25.05 only slurmctld loads a select plugin, and only one. It allows GPU options under
// cons_tres's id alone, so that is ours from the start.
#pragma once

#include "slurm/compat/ctld.h"

extern "C" __attribute__((visibility("default"))) uint32_t plugin_id;

namespace ledger::ctld {

constexpr uint32_t kConsTresId = 109;
constexpr uint32_t kPrivateId = 110;
constexpr uint32_t kIdAtLoad = compat::kSelectPluginsLoadTogether ? kPrivateId : kConsTresId;

inline void adopt_cons_tres_id_if_alone() {
    if (compat::loads_one_select_plugin()) plugin_id = kConsTresId;
}

inline void adopt_cons_tres_id() {
    if (plugin_id != kConsTresId && running_in_slurmctld()) plugin_id = kConsTresId;
}

// Slurm has just packed our id, in network order, as the last four bytes.
inline void pack_cons_tres_id(buf_t* buffer) {
    const uint32_t ours = htonl(kPrivateId);
    const uint32_t theirs = htonl(kConsTresId);
    if (buffer->processed < sizeof ours) return;
    char* packed = buffer->head + buffer->processed - sizeof ours;
    if (std::memcmp(packed, &ours, sizeof ours) == 0) std::memcpy(packed, &theirs, sizeof theirs);
}

}  // namespace ledger::ctld
