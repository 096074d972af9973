// Chooses the nodes of a planted job, within the rules of the topology.
#pragma once

#include "unit/scale/share.h"
#include "unit/scale/terms.h"

namespace ledger::test {

struct Offer {
    Share share;
    uint64_t merit = 0;
};
// Sorted by node, unless a comment says otherwise.
using Offers = std::vector<const Offer*>;

// Draws a layout, such as --switches, and adds it to the terms. Returns the offers of most merit
// that it allows, which can be none.
Offers lay_out(Dice& dice, const Topology& topology, const Offers& offers, Terms& terms);

}  // namespace ledger::test
