// Finds the smallest change to a request that lets it start now.
#pragma once

#include "core/plan/place.h"

namespace ledger {

// Something that a user can ask less of. Those from kGresType on are either 1 or 0.
enum class Term : uint8_t {
    kMemory,
    kMemoryPerGres,
    kCpusPerTask,
    kCpusPerGres,
    kTasks,
    kTasksPerNode,
    kGresCount,
    kNodes,
    kGresType,
    kBinding,
    kExclusive,
    kContiguous,
    kSwitches,
    kRequiredNodes,
};

struct Suggestion {
    Term term = Term::kMemory;
    size_t want = 0;  // for a term about GRES: which of the request's
    uint64_t from = 0;
    uint64_t to = 0;
};

Request conceding(Request request, std::span<const Suggestion> suggestions);

// For a request that does not fit now: the one term that gives up the smallest fraction of itself,
// or else several, each kept as high as the others allow. Empty if nothing helps.
std::vector<Suggestion> smallest_change(const Scope& scope, const Request& request);

}  // namespace ledger
