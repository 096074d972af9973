// A receipt, alone and as a whole file, and the SystemComment that it is compared with.
#include "fuzz/target.h"
#include "health/receipts.h"
#include "unit/store/scratch_directory.h"

namespace ledger::fuzz {

void fuzz(std::string_view input) {
    using namespace health;
    const LostRun known{2, "n1", 1'700'000'000, 1'700'001'000, true};
    if (const auto receipt = decode_receipt(input)) {
        expect(decode_receipt(encode(*receipt)) == receipt, "a written receipt reads the same");
        shows_finished(*receipt, known, receipt->user_id);
        utc_text(receipt->finished);
    }
    if (const auto lost = find_lost_run(input)) caused_last_restart(*lost, 1);
    expect(find_lost_run(with_lost_run(input, known)) == known, "a comment keeps its lost run");

    static const testing::ScratchDirectory directory;
    directory.write("receipt", std::string(input));
    const util::Contents contents = util::read_file(directory / "receipt", health::kReceiptFormat);
    expect((contents.status == util::Status::kOk) == contents.problem.empty(),
           "a file that is refused is refused with a reason");
}

}  // namespace ledger::fuzz
