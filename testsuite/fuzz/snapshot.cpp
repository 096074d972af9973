// A snapshot's payload, and what sledger then works out from it.
#include "core/explain/shrink.h"
#include "fuzz/target.h"
#include "sledger/map/tile.h"
#include "snapshot/codec.h"
#include "snapshot/shelf.h"
#include "snapshot/words.h"

namespace ledger::fuzz {

void fuzz(std::string_view input) {
    snapshot::Snapshot read;
    try {
        read = snapshot::decode(input);
    } catch (const std::runtime_error&) {
        return;
    }
    const std::string written = encode(read);
    expect(encode(snapshot::decode(written)) == written, "a written snapshot reads the same");

    const snapshot::Scene scene(read);
    const auto tiles = sledger::tiles_of(scene, NodeSet::all(read.nodes.size()));
    expect(draw_map(tiles, {}).find('\033') == std::string::npos, "a map has no control codes");
    map_page(tiles, "");
    for (const snapshot::Waiting& job : scene.snapshot().waiting) {
        const snapshot::Verdict verdict = scene.judge(job);
        one_line(reasons_of(read, job.request, verdict));
        if (!verdict.diagnosis.fits_now) smallest_change(scene.scope(job.nodes), job.request);
    }
}

}  // namespace ledger::fuzz
