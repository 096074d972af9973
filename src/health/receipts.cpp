#include "health/receipts.h"

#include <dirent.h>
#include <sys/stat.h>

#include <cerrno>

#include "conf/text.h"

namespace ledger::health {
namespace {

constexpr Seconds kDay = 86400;
constexpr Seconds kReceiptsKeptFor = 30 * kDay;
constexpr const char* kSweptMark = "swept";

std::string bucket_name(uint32_t job_id) { return std::to_string(job_id % 1000); }

// Empty if there is no such file.
struct stat status_of(int directory, const char* name) {
    struct stat status {};
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
    return status;
}

// At most once a day, so that most jobs pay for one stat.
void sweep(util::Descriptor bucket, Time now) {
    if (status_of(bucket.get(), kSweptMark).st_mtime > now - kDay) return;
    const util::Descriptor mark(
        openat(bucket.get(), kSweptMark, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (!mark || futimens(mark.get(), nullptr) != 0) return;
    DIR* listing = fdopendir(bucket.get());
    if (!listing) return;
    const int fd = bucket.release();
    while (const dirent* entry = readdir(listing)) {
        const bool ours = entry->d_name[0] >= '0' && entry->d_name[0] <= '9';
        if (!ours) continue;
        const struct stat status = status_of(fd, entry->d_name);
        if (S_ISREG(status.st_mode) && status.st_mtime < now - kReceiptsKeptFor) {
            unlinkat(fd, entry->d_name, 0);
        }
    }
    closedir(listing);
}

}  // namespace

ReceiptDirectory::ReceiptDirectory(std::string path, uid_t owner)
    : path_(std::move(path)), owner_(owner) {
    const auto names = conf::split(path_, '/');
    util::Descriptor current = descend(AT_FDCWD, "/", "/", Sticky::kAllowed);
    std::string so_far;
    for (size_t i = 0; current && i < names.size(); ++i) {
        so_far += '/' + names[i];
        // In a sticky directory such as /tmp, a user cannot replace what root owns.
        const Sticky sticky = i + 1 < names.size() ? Sticky::kAllowed : Sticky::kRefused;
        current = descend(current.get(), names[i], so_far, sticky);
    }
    top_ = std::move(current);
}

util::Descriptor ReceiptDirectory::descend(int parent, const std::string& name,
                                           const std::string& path, Sticky sticky) {
    util::Descriptor child(
        openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (!child || fstat(child.get(), &status) != 0) {
        problem_ = util::system_problem("cannot open", path);
        if (S_ISLNK(status_of(parent, name.c_str()).st_mode)) {
            problem_ = path + " is a symbolic link; give ReceiptDir the real path";
        }
        return util::Descriptor();
    }
    const bool protected_by_stickiness = sticky == Sticky::kAllowed && (status.st_mode & S_ISVTX);
    if (status.st_uid != 0 && status.st_uid != owner_) {
        problem_ = path + " does not belong to root, so receipts under it could be forged";
    } else if ((status.st_mode & (S_IWGRP | S_IWOTH)) && !protected_by_stickiness) {
        problem_ = path + " is writable by others than root, so receipts under it could be forged";
    } else {
        return child;
    }
    return util::Descriptor();
}

std::string ReceiptDirectory::bucket_path(uint32_t job_id) const {
    return path_ + '/' + bucket_name(job_id);
}

std::optional<Receipt> ReceiptDirectory::read(uint32_t job_id) {
    if (!top_) return std::nullopt;
    problem_.clear();
    if (status_of(top_.get(), bucket_name(job_id).c_str()).st_mode == 0) return std::nullopt;
    const util::Descriptor bucket =
        descend(top_.get(), bucket_name(job_id), bucket_path(job_id), Sticky::kRefused);
    if (!bucket) return std::nullopt;
    const std::string name = std::to_string(job_id);
    const struct stat status = status_of(bucket.get(), name.c_str());
    if (status.st_mode == 0) return std::nullopt;
    const std::string path = bucket_path(job_id) + '/' + name;
    if ((status.st_uid != 0 && status.st_uid != owner_) || (status.st_mode & (S_IWGRP | S_IWOTH))) {
        problem_ = path + " could have been written by others than root, and is ignored";
        return std::nullopt;
    }
    const util::Contents contents = util::read_file(name, kReceiptFormat, bucket.get());
    auto receipt = decode_receipt(contents.payload);
    if (receipt && receipt->job_id == job_id) return receipt;
    problem_ = path + " is ignored: " +
               (contents.problem.empty() ? "it is not this job's receipt" : contents.problem);
    return std::nullopt;
}

bool ReceiptDirectory::write(const Receipt& receipt) {
    if (!top_) return false;
    const std::string name = bucket_name(receipt.job_id);
    const std::string path = bucket_path(receipt.job_id);
    if (mkdirat(top_.get(), name.c_str(), 0755) != 0 && errno != EEXIST) {
        problem_ = util::system_problem("cannot make", path);
        return false;
    }
    util::Descriptor bucket = descend(top_.get(), name, path, Sticky::kRefused);
    if (!bucket) return false;
    problem_ = util::write_file(std::to_string(receipt.job_id), kReceiptFormat, encode(receipt),
                                bucket.get());
    if (!problem_.empty()) {
        problem_ = "in " + path + ", " + problem_;
        return false;
    }
    sweep(std::move(bucket), receipt.finished);
    return true;
}

}  // namespace ledger::health
