#include "util/worker.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

namespace ledger::util {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kShutdownPatience{1000};

// Slurm unloads a plugin after its fini(). An abandoned thread still needs the code.
void keep_this_library_loaded() {
    Dl_info library{};
    if (dladdr(&kShutdownPatience, &library) != 0) {
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
}

// Signals belong to the host's own threads.
void block_signals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

std::string attempt(const Worker::Task& task) {
    try {
        return task();
    } catch (const std::exception& error) {
        return error.what();
    }
}

}  // namespace

class Worker::Queue : public std::enable_shared_from_this<Queue> {
public:
    Queue(const char* name, Warn warn) : name_(name), warn_(std::move(warn)) {}

    void add(const std::string& key, milliseconds pause, Task task) {
        const std::lock_guard lock(mutex_);
        if (!thread_.joinable())
            thread_ = std::thread([self = shared_from_this()] { self->run(); });
        // A task that replaces another keeps its turn, so that a busy key starves no other.
        auto& entry = entries_.try_emplace(key, Entry{{}, Clock::now(), {}}).first->second;
        entry = {std::move(task), std::min(entry.due, Clock::now()), pause};
        changed_.notify_all();
    }

    bool drain(milliseconds patience) {
        std::unique_lock lock(mutex_);
        return changed_.wait_for(lock, patience,
                                 [&] { return !busy_ && std::ranges::all_of(entries_, repeats); });
    }

    void stop() {
        std::unique_lock lock(mutex_);
        if (!thread_.joinable()) return;
        stopping_ = true;
        std::erase_if(entries_, repeats);
        changed_.notify_all();
        if (changed_.wait_for(lock, kShutdownPatience, [&] { return ended_; })) {
            return thread_.join();
        }
        entries_.clear();
        abandoned_ = true;
        keep_this_library_loaded();
        thread_.detach();
    }

private:
    struct Entry {
        Task task;
        Clock::time_point due;
        milliseconds pause;  // Zero for a task that runs once.
    };
    using Entries = std::map<std::string, Entry>;

    static bool repeats(const Entries::value_type& entry) {
        return entry.second.pause.count() != 0;
    }

    void run() {
        block_signals();
        pthread_setname_np(pthread_self(), name_);
        std::unique_lock lock(mutex_);
        while (!stopping_ || !entries_.empty()) {
            const auto next =
                std::ranges::min_element(entries_, {}, [](auto& e) { return e.second.due; });
            if (next == entries_.end()) {
                changed_.wait(lock);
            } else if (const auto due = next->second.due; due > Clock::now()) {
                changed_.wait_until(lock, due);
            } else {
                run_one(entries_.extract(next), lock);
            }
        }
        ended_ = true;
        changed_.notify_all();
    }

    void run_one(Entries::node_type entry, std::unique_lock<std::mutex>& lock) {
        busy_ = true;
        lock.unlock();
        run_and_report(entry.key(), entry.mapped().task);
        const milliseconds pause = entry.mapped().pause;
        if (pause.count() == 0) entry = {};  // Frees what the task holds, outside the lock.
        lock.lock();
        busy_ = false;
        if (entry && !stopping_) {
            entry.mapped().due = Clock::now() + pause;
            entries_.insert(std::move(entry));
        }
        changed_.notify_all();
    }

    void run_and_report(const std::string& key, const Task& task) noexcept {
        try {
            std::string problem = attempt(task);
            std::string& last = last_problem_[key];
            if (!problem.empty() && problem != last && !abandoned_) warn_(problem);
            last = std::move(problem);
        } catch (const std::exception&) {
            return;  // There is no memory even for a warning.
        }
    }

    const char* name_;
    Warn warn_;
    std::map<std::string, std::string> last_problem_;  // The thread's alone.
    std::atomic<bool> abandoned_ = false;

    std::mutex mutex_;
    std::condition_variable changed_;
    Entries entries_;
    bool busy_ = false;
    bool stopping_ = false;
    bool ended_ = false;
    std::thread thread_;
};

Worker::Worker(const char* name, Warn warn)
    : queue_(std::make_shared<Queue>(name, std::move(warn))) {}

Worker::~Worker() { queue_->stop(); }

void Worker::post(const std::string& key, Task task) { queue_->add(key, {}, std::move(task)); }

void Worker::repeat(const std::string& key, milliseconds pause, Task task) {
    queue_->add(key, pause, std::move(task));
}

bool Worker::drain(milliseconds patience) { return queue_->drain(patience); }

}  // namespace ledger::util
