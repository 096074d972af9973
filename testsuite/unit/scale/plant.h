// Builds a placement first and derives the request from it, so that the job is known to fit.
#pragma once

#include "unit/scale/scores.h"
#include "unit/scale/site.h"

namespace ledger::test {

struct Planting {
    Request request;
    Allocation allocation;
    NodeSet nodes;  // those that the job may use
    Kind kind;
};

Planting plant(Dice& dice, const Site& site);

}  // namespace ledger::test
