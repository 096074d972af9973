// Explains why a request does not start now, with the very checks that refuse it.
#pragma once

#include "core/plan/place.h"

namespace ledger {

// One reason, and the nodes that it rules out.
struct Obstacle {
    Refusal refusal = Refusal::kNone;
    bool permanent = false;  // it would hold on an idle cluster too
    size_t want = 0;         // for a refusal about GRES: the index in Request::gres
    bool has_none = false;   // the nodes have none of that GRES, rather than too few
    std::vector<NodeIndex> nodes{};
};

// What a node has of one resource, and the least that the job needs on any node.
struct Gap {
    enum class Of : uint8_t { kCpus, kMemory, kGres };

    Of resource = Of::kCpus;
    size_t want = 0;
    uint64_t free = 0;
    uint64_t needed = 0;
};

struct NearMiss {
    NodeIndex node = 0;
    Refusal refusal = Refusal::kNone;
    std::vector<Gap> gaps{};  // none if the counts suffice, and only their layout does not
};

struct Diagnosis {
    bool fits_now = false;
    PlacementFailure failure = PlacementFailure::kNone;
    std::vector<Obstacle> obstacles{};  // the one with the most nodes first
    std::vector<NodeIndex> able{};      // each could take a part of the job
    NodeQuota offered{};                // the sum of the capacities of those nodes
    std::optional<NearMiss> nearest{};
};

Diagnosis diagnose(const Scope& scope, const Request& request);

}  // namespace ledger
