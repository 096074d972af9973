// The receipts in ReceiptDir: the file <job ID % 1000>/<job ID> for each batch job.
//
// A receipt keeps a job from running, and root writes it. So each directory from / down must be
// one that no user can change, and no link is followed.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "health/lost_run.h"
#include "util/descriptor.h"
#include "util/file.h"

namespace ledger::health {

inline constexpr util::Format kReceiptFormat{"receipt", 1};

class ReceiptDirectory {
public:
    // Besides root, only `owner` is trusted.
    explicit ReceiptDirectory(std::string path, uid_t owner = 0);

    // Why the last thing that was tried failed, or nothing. A missing receipt is no problem.
    [[nodiscard]] const std::string& problem() const { return problem_; }

    std::optional<Receipt> read(uint32_t job_id);
    // Also removes receipts over 30 days old, a part of the directory at a time.
    bool write(const Receipt& receipt);

private:
    enum class Sticky { kAllowed, kRefused };

    util::Descriptor descend(int parent, const std::string& name, const std::string& path,
                             Sticky sticky);
    [[nodiscard]] std::string bucket_path(uint32_t job_id) const;

    std::string path_;
    uid_t owner_;
    util::Descriptor top_;
    std::string problem_;
};

}  // namespace ledger::health
