// The payloads of the health records and of their clearances.
#include "fuzz/target.h"
#include "health/boots.h"
#include "health/codec.h"

namespace ledger::fuzz {

void fuzz(std::string_view input) {
    using namespace health;
    constexpr Time kNow = 1'700'000'000;
    if (const auto clearances = decode_clearances(input)) {
        expect(decode_clearances(encode(*clearances)) == clearances, "clearances read the same");
    }
    auto records = decode_records(input);
    if (!records) return;
    expect(decode_records(encode(*records)) == records, "written records read the same");
    const Records read = *records;
    for (const auto& [node, history] : read.nodes()) {
        expect(suspicion(history, kNow, 3600) <= 3, "suspicion ends at 3");
        BootTracker().observe({0, kNow, true, false, 60}, history, kNow);
        note_gres(*records, node, "gpu", 1, 2, kNow);
    }
    records->expire(kNow);
}

}  // namespace ledger::fuzz
