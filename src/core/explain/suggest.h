// Finds the smallest change to a request that lets it start now.
#pragma once

#include "core/plan/place.h"

namespace ledger {

// A part of a request that a user can reduce. The terms from kGresType on are either 1 or 0.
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
    size_t want = 0;  // for a term about GRES: the index in Request::gres
    uint64_t from = 0;
    uint64_t to = 0;
};

Request with_suggestions(Request request, std::span<const Suggestion> suggestions);

// For a request that does not fit now, returns the one term that must shrink by the smallest
// fraction, or else several, each kept as high as the others allow. Empty if nothing helps.
std::vector<Suggestion> smallest_change(const Scope& scope, const Request& request);

}  // namespace ledger
