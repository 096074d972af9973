// A thread for work that may block for ever, such as writing to a file server that is down.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace ledger::util {

// No method waits for a task, and the destructor waits only a moment. A task can therefore
// outlive its Worker, and must own all that it uses: capture values or shared pointers.
class Worker {
public:
    // Returns what went wrong, or nothing.
    using Task = std::function<std::string()>;
    // Called on the worker's thread, once for a problem however often a task repeats it.
    using Warn = std::function<void(const std::string&)>;

    // `name` is the thread's, in at most 15 letters. The thread starts with the first task.
    Worker(const char* name, Warn warn);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    // Gives the posted tasks a second to finish, then abandons them.
    ~Worker();

    // Runs the task once. It replaces one with the same key that has not begun.
    void post(const std::string& key, Task task);
    // Runs the task now, and again each time `pause` has passed since it ended.
    void repeat(const std::string& key, std::chrono::milliseconds pause, Task task);
    // Waits until no posted task is left. Returns false if that took too long.
    bool drain(std::chrono::milliseconds patience);

private:
    class Queue;
    std::shared_ptr<Queue> queue_;
};

}  // namespace ledger::util
