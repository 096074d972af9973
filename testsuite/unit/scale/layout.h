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

Offers offers_in(const std::vector<Offer>& made);
const char* word_for(const Topology& topology);

// Draws a layout, such as --switches, and adds it to the terms. Returns the offers of most merit
// that it allows. They are about `width` where the layout leaves that open, and can be none.
Offers lay_out(Dice& dice, const Topology& topology, const Offers& offers, size_t width,
               Terms& terms);
// The same for --contiguous and --spread-job, which ignore switches.
Offers lay_out_in_line(Dice& dice, const Offers& offers, size_t width, Terms& terms);

// Sets the job's tasks and job-wide GRES to the sums of the shares.
void derive_totals(const Offers& chosen, Terms& terms);

}  // namespace ledger::test
