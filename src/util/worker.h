// A thread that repeats tasks which may block for ever, such as writing to a file server.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace ledger::util {

class Worker {
public:
    // Returns what went wrong, or nothing.
    using Task = std::function<std::string()>;
    // Called on the worker's thread, once for a problem however often a task repeats it.
    using Warn = std::function<void(const std::string&)>;

    // `name` is the thread's, in at most 15 letters. The thread starts with the first task.
    explicit Worker(const char* name) : name_(name) {}

    // Runs the task now, and again each time `pause` has passed since it ended. It replaces any
    // task with the same key. This never waits for a task.
    void repeat(const std::string& key, std::chrono::milliseconds pause, Task task, Warn warn);

    // Gives the thread a second to finish its task and to run `last`. After a false result the
    // thread still hangs, and neither the Worker nor anything that its tasks use may be destroyed.
    [[nodiscard]] bool stop(std::function<void()> last = {}) noexcept;

private:
    using Clock = std::chrono::steady_clock;
    enum class Phase : uint8_t { kRunning, kStopping, kAbandoned, kEnded };

    struct Entry {
        Task task;
        Warn warn;
        std::chrono::milliseconds pause;
        Clock::time_point due;
    };

    void run();
    void report(const std::string& key, const Warn& warn, std::string problem);

    const char* name_;
    std::map<std::string, std::string> last_problems_;  // Only the thread uses these.

    std::mutex mutex_;
    std::condition_variable changed_;
    std::map<std::string, Entry> entries_;
    std::function<void()> last_;
    std::atomic<Phase> phase_ = Phase::kRunning;
    std::thread thread_;
};

}  // namespace ledger::util
