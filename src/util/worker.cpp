#include "util/worker.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace ledger::util {
namespace {

constexpr std::chrono::seconds kShutdownPatience{1};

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

// For a step that has no memory left even to say what went wrong.
void ignoring_faults(const auto& step) noexcept {
    try {
        step();
    } catch (const std::exception&) {
        return;
    }
}

}  // namespace

void Worker::repeat(const std::string& key, std::chrono::milliseconds pause, Task task, Warn warn) {
    const std::scoped_lock lock(mutex_);
    entries_[key] = {std::move(task), std::move(warn), pause, Clock::now()};
    if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
    changed_.notify_all();
}

bool Worker::stop(std::function<void()> last) noexcept {
    std::unique_lock lock(mutex_);
    if (!thread_.joinable()) return true;
    last_ = std::move(last);
    phase_ = Phase::kStopping;
    changed_.notify_all();
    if (changed_.wait_for(lock, kShutdownPatience, [&] { return phase_ == Phase::kEnded; })) {
        thread_.join();
        return true;
    }
    phase_ = Phase::kAbandoned;
    thread_.detach();
    return false;
}

void Worker::run() {
    block_signals();
    pthread_setname_np(pthread_self(), name_);
    std::unique_lock lock(mutex_);
    while (phase_ == Phase::kRunning) {
        const auto next =
            std::ranges::min_element(entries_, {}, [](auto& e) { return e.second.due; });
        if (const auto due = next->second.due; due > Clock::now()) {
            changed_.wait_until(lock, due);
            continue;
        }
        auto taken = entries_.extract(next);
        Entry& entry = taken.mapped();
        lock.unlock();
        ignoring_faults([&] { report(taken.key(), entry.warn, attempt(entry.task)); });
        lock.lock();
        entry.due = Clock::now() + entry.pause;
        entries_.insert(std::move(taken));  // This does nothing if the task has been replaced.
    }
    lock.unlock();
    if (last_ && phase_ == Phase::kStopping) ignoring_faults(last_);
    lock.lock();
    phase_ = Phase::kEnded;
    changed_.notify_all();
}

void Worker::report(const std::string& key, const Warn& warn, std::string problem) {
    std::string& last = last_problems_[key];
    if (!problem.empty() && problem != last && phase_ != Phase::kAbandoned) warn(problem);
    last = std::move(problem);
}

}  // namespace ledger::util
