#include "health/keeper.h"

#include <sys/stat.h>

#include <ctime>
#include <utility>

#include "health/codec.h"

namespace ledger::health {

HealthKeeper::Stamp HealthKeeper::stamp_of(const std::string& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return {};
    return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void HealthKeeper::update(const std::function<bool(Records&)>& change) {
    const std::lock_guard lock(mutex_);
    if (change(records_)) ++revision_;
}

void HealthKeeper::read(const std::function<void(const Records&)>& look) const {
    const std::lock_guard lock(mutex_);
    look(records_);
}

std::string HealthKeeper::synchronize(const std::string& directory) {
    if (directory != disk_.directory) disk_ = Disk{directory};
    const Stamp records_stamp = stamp_of(health_path(directory));
    const Stamp cleared_stamp = stamp_of(cleared_path(directory));
    if (records_stamp != disk_.records_stamp || cleared_stamp != disk_.cleared_stamp) {
        if (std::string problem = merge_files(); !problem.empty()) return problem;
        disk_.records_stamp = records_stamp;
        disk_.cleared_stamp = cleared_stamp;
    }
    return disk_.revision == revision_ ? std::string() : save();
}

std::string HealthKeeper::merge_files() {
    auto stored = load_records(disk_.directory);
    const auto cleared = load_clearances(disk_.directory);
    if (stored.status == util::Status::kUnreadable) return stored.problem;
    deal_with(stored, health_path(disk_.directory));
    deal_with(cleared, cleared_path(disk_.directory));
    disk_.records = stored.value;
    disk_.revision.reset();
    disk_.newer = stored.status == util::Status::kNewer;
    stored.value.clear(cleared.value);
    update([&](Records& records) {
        const bool dropped = records.clear(cleared.value);
        return records.merge(stored.value) || dropped;
    });
    return {};
}

template <typename Value>
void HealthKeeper::deal_with(const Loaded<Value>& loaded, const std::string& path) {
    if (loaded.usable()) return;
    const bool damaged = loaded.status == util::Status::kDamaged;
    const std::string warning = loaded.problem + (damaged ? "; " + util::set_aside(path) : "");
    if (std::exchange(last_warning_, warning) != warning) warn_(warning);
}

std::string HealthKeeper::save() {
    Records copy;
    uint64_t revision = 0;
    update([&](Records& records) {
        if (records.expire(std::time(nullptr))) ++revision_;
        copy = records;
        revision = revision_;
        return false;
    });
    if (!disk_.newer && copy != disk_.records) {
        const std::string path = health_path(disk_.directory);
        std::string problem = util::write_file(path, kHealthFormat, encode(copy));
        if (!problem.empty()) return problem;
        disk_.records = std::move(copy);
        disk_.records_stamp = stamp_of(path);
    }
    disk_.revision = revision;
    return {};
}

}  // namespace ledger::health
