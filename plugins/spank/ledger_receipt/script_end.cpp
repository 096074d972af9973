#include "script_end.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "conf/text.h"
#include "helper.h"

namespace ledger::receipt {
namespace {

std::optional<int> to_int(std::string_view text) {
    const auto number = conf::parse_number(conf::trim(text));
    return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

// Readable once the process has ended. Negative before Linux 5.3, which poll() ignores.
util::Descriptor open_process(pid_t pid) {
    return util::Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

// Handles that go on meaning this process, whoever gets its ID next.
class Script {
public:
    explicit Script(pid_t pid)
        : pid_(pid),
          handle_(open_process(pid)),
          stat_(open(("/proc/" + std::to_string(pid) + "/stat").c_str(), O_RDONLY)) {}

    [[nodiscard]] int handle() const { return handle_.get(); }

    // The status can be read only until the script's parent reaps it.
    [[nodiscard]] std::optional<int> status_as_zombie() const {
        const auto fields = fields_as_zombie();
        if (fields.empty() || fields[kThreads] != "1") return std::nullopt;
        return to_int(fields[kStatus]);
    }

    [[nodiscard]] std::optional<int> trace_to_end() const {
        if (stat_line().empty()) return std::nullopt;
        if (ptrace(PTRACE_SEIZE, pid_, nullptr, nullptr) != 0) return catch_as_zombie();
        if (stat_line().empty())
            return std::nullopt;  // That was another process; exiting frees it.
        bool told_to_stop = false;
        for (int status = 0; waitpid(pid_, &status, __WALL) == pid_;) {
            if (!WIFSTOPPED(status)) return told_to_stop ? std::nullopt : std::optional(status);
            const long signal = WSTOPSIG(status);
            told_to_stop |= signal == SIGTERM;
            if (status >> 16 != PTRACE_EVENT_STOP) {
                ptrace(PTRACE_CONT, pid_, nullptr, signal);
            } else {  // Suspended, or resumed.
                ptrace(signal == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN, pid_, nullptr, nullptr);
            }
        }
        return std::nullopt;
    }

private:
    // Fields 20 and 52 of the stat file, of which the state is the third.
    static constexpr size_t kThreads = 20 - 3;
    static constexpr size_t kStatus = 52 - 3;

    [[nodiscard]] std::string stat_line() const {
        std::array<char, 2048> buffer{};
        const ssize_t size = pread(stat_.get(), buffer.data(), buffer.size(), 0);
        return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
    }

    // The stat fields from the state on, if the process is a zombie: its main thread has ended.
    [[nodiscard]] std::vector<std::string> fields_as_zombie() const {
        const std::string line = stat_line();
        // Its name, which a user chooses, ends at the last bracket.
        auto fields = conf::split(line.substr(line.rfind(')') + 1), ' ');
        if (fields.size() <= kStatus || fields[0] != "Z") fields.clear();
        return fields;
    }

    // Where tracing is forbidden, this is a race against init.
    [[nodiscard]] std::optional<int> catch_as_zombie() const {
        // Of a process that outlives its main thread, older kernels show only that thread's status.
        if (!fields_as_zombie().empty()) return status_as_zombie();
        pollfd ended{handle(), POLLIN, 0};
        if (handle_) poll(&ended, 1, -1);
        return status_as_zombie();
    }

    pid_t pid_;
    util::Descriptor handle_;
    util::Descriptor stat_;
};

// The socket alone cannot tell that slurmstepd has died. It stays open in each child that has not
// called exec(), such as the script's own process while the TaskProlog runs.
class Stepd {
public:
    Stepd(pid_t pid, int socket) : handle_(open_process(pid)), socket_(socket) {}

    // Waits until slurmstepd sends something or dies, or the other descriptor is readable.
    void wait(int other = -1) const {
        std::array<pollfd, 3> wanted{
            {{socket_, POLLIN, 0}, {handle_.get(), POLLIN, 0}, {other, POLLIN, 0}}};
        while (poll(wanted.data(), wanted.size(), -1) < 0 && errno == EINTR) {
        }
    }

    // Nothing if it has died.
    [[nodiscard]] std::optional<std::string> next_message() const {
        wait();
        return receive_message(socket_, {});
    }

private:
    util::Descriptor handle_;
    int socket_;
};

// A shutdown or a cancellation signals this process along with the script.
bool was_told_to_stop() {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
}

std::optional<int> await_status(const Script& script, const Stepd& stepd) {
    stepd.wait(script.handle());
    // slurmstepd may be stuck, and then killed.
    if (const auto status = script.status_as_zombie()) return status;
    if (const auto message = stepd.next_message()) return to_int(*message);
    return script.trace_to_end();
}

}  // namespace

std::optional<int> await_script_end(pid_t stepd_pid, int socket) {
    const Stepd stepd(stepd_pid, socket);
    const auto script_pid = to_int(stepd.next_message().value_or(""));
    if (!script_pid) return std::nullopt;
    const Script script(*script_pid);
    send_message(socket, kWatching);
    const auto status = await_status(script, stepd);
    return was_told_to_stop() ? std::nullopt : status;
}

}  // namespace ledger::receipt
