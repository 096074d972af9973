// Keeps health records in memory and on disk in step, without ever making a caller wait for disk.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "health/records.h"
#include "util/worker.h"

namespace ledger::health {

// The part that any thread may use, and that may outlive the keeper.
class SharedRecords {
public:
    virtual ~SharedRecords() = default;
    // `change` returns whether it changed anything.
    virtual void update(const std::function<bool(Records&)>& change) = 0;
    virtual void read(const std::function<void(const Records&)>& look) const = 0;
    // Grows with every change, the loading of the file included.
    [[nodiscard]] virtual uint64_t revision() const = 0;
};

// What is on disk is merged in, never just replaced. So events from before the file was read are
// kept, and so are those that another controller wrote while it was in charge.
class HealthKeeper {
public:
    explicit HealthKeeper(const util::Worker::Warn& warn);
    // Saves what is unsaved, if that takes no more than a moment.
    ~HealthKeeper();

    // Starts to keep the records in this directory, in place of any other.
    void keep_in(const std::string& directory);
    // Waits until the files were read and written once more. Returns false if that took too long.
    bool synchronize(std::chrono::milliseconds patience);

    [[nodiscard]] std::shared_ptr<SharedRecords> records() const;

private:
    class State;
    void post_synchronization();

    std::shared_ptr<State> state_;
    std::string directory_;
    util::Worker worker_;
};

}  // namespace ledger::health
