// Keeps health records in memory and on disk in step. Only synchronize() ever waits for the disk.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <tuple>

#include "health/files.h"

namespace ledger::health {

class HealthKeeper {
public:
    using Warn = std::function<void(const std::string&)>;

    explicit HealthKeeper(Warn warn) : warn_(std::move(warn)) {}

    // Any thread may call these three. `change` returns whether it changed anything.
    void update(const std::function<bool(Records&)>& change);
    void read(const std::function<void(const Records&)>& look) const;
    // Grows with every change, the loading of the file included.
    [[nodiscard]] uint64_t revision() const { return revision_; }

    // For one thread alone. Returns what went wrong, or nothing. What is on disk is merged in,
    // never just replaced. So events from before the file was read are kept, and so are those that
    // another controller wrote while it was in charge.
    std::string synchronize(const std::string& directory);

private:
    // Tells whether a file was replaced, at less cost than reading it.
    using Stamp = std::tuple<ino_t, off_t, time_t, long>;

    struct Disk {
        std::string directory;
        Records records = {};
        std::optional<uint64_t> revision = {};
        std::optional<Stamp> records_stamp = {};
        std::optional<Stamp> cleared_stamp = {};
        bool newer = false;
    };

    static Stamp stamp_of(const std::string& path);
    std::string merge_files();
    template <typename Value>
    void deal_with(const Loaded<Value>& loaded, const std::string& path);
    std::string save();

    mutable std::mutex mutex_;
    Records records_;
    std::atomic<uint64_t> revision_ = 0;

    // Only synchronize() uses the rest.
    Disk disk_;
    Warn warn_;
    std::string last_warning_;
};

}  // namespace ledger::health
