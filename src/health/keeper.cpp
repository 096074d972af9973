#include "health/keeper.h"

#include <sys/stat.h>

#include <atomic>
#include <ctime>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "health/codec.h"
#include "health/files.h"

namespace ledger::health {
namespace {

constexpr std::chrono::milliseconds kSynchronizeEvery{1000};
constexpr const char* kTask = "health";

// Tells whether a file was replaced, at less cost than reading it.
using Stamp = std::tuple<ino_t, off_t, time_t, long>;

Stamp stamp_of(const std::string& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return {};
    return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

}  // namespace

class HealthKeeper::State : public SharedRecords {
public:
    explicit State(util::Worker::Warn warn) : warn_(std::move(warn)) {}

    void update(const std::function<bool(Records&)>& change) override {
        const std::lock_guard lock(mutex_);
        if (change(records_)) ++revision_;
    }

    void read(const std::function<void(const Records&)>& look) const override {
        const std::lock_guard lock(mutex_);
        look(records_);
    }

    [[nodiscard]] uint64_t revision() const override { return revision_; }

    // On the worker's thread.
    std::string synchronize(const std::string& directory) {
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

private:
    std::string merge_files() {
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
    void deal_with(const Loaded<Value>& loaded, const std::string& path) {
        if (loaded.usable()) return;
        const bool damaged = loaded.status == util::Status::kDamaged;
        const std::string warning = loaded.problem + (damaged ? "; " + util::set_aside(path) : "");
        if (std::exchange(last_warning_, warning) != warning) warn_(warning);
    }

    std::string save() {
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

    mutable std::mutex mutex_;
    Records records_;
    std::atomic<uint64_t> revision_ = 0;

    // The rest is the worker's alone.
    struct Disk {
        std::string directory;
        Records records = {};
        std::optional<uint64_t> revision = {};
        std::optional<Stamp> records_stamp = {};
        std::optional<Stamp> cleared_stamp = {};
        bool newer = false;
    };
    Disk disk_;
    util::Worker::Warn warn_;
    std::string last_warning_;
};

HealthKeeper::HealthKeeper(const util::Worker::Warn& warn)
    : state_(std::make_shared<State>(warn)), worker_("ledger_health", warn) {}

HealthKeeper::~HealthKeeper() {
    try {
        post_synchronization();
    } catch (const std::exception&) {
        return;  // Out of memory: the last second's events are lost.
    }
}

void HealthKeeper::keep_in(const std::string& directory) {
    directory_ = directory;
    worker_.repeat(kTask, kSynchronizeEvery,
                   [state = state_, directory] { return state->synchronize(directory); });
}

void HealthKeeper::post_synchronization() {
    if (directory_.empty()) return;
    worker_.post("health now", [state = state_, directory = directory_] {
        state->synchronize(directory);
        return std::string();  // The repeating task reports problems.
    });
}

bool HealthKeeper::synchronize(std::chrono::milliseconds patience) {
    post_synchronization();
    return worker_.drain(patience);
}

std::shared_ptr<SharedRecords> HealthKeeper::records() const { return state_; }

}  // namespace ledger::health
