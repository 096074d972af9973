// Writes versioned files from a thread of its own, so that a caller that holds slurmctld's locks
// never waits for a disk.
#pragma once

#include <utility>

#include "store/file.h"
#include "store/worker.h"

namespace ledger::store {

class BackgroundWriter {
public:
    // Makes the payload, on the writer's thread. It must own what it uses; see Worker.
    using Render = std::function<std::string()>;

    explicit BackgroundWriter(Worker::Warn warn) : worker_("ledger_writer", std::move(warn)) {}

    // Returns at once. Of the writes to one path that have not begun, only the last is done.
    void write(const std::string& path, Format format, Render render) {
        worker_.post(path, [path, format, render = std::move(render)] {
            return write_file(path, format, render());
        });
    }

    bool drain(std::chrono::milliseconds patience) { return worker_.drain(patience); }

private:
    Worker worker_;
};

}  // namespace ledger::store
