#include "helper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace ledger::receipt {
namespace {

constexpr int kSocket = 3;

// slurmd takes a step to be alive for as long as anyone holds its socket.
void keep_only(int socket) {
    dup2(socket, kSocket);
    const int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < kSocket; ++fd) dup2(null, fd);
    if (syscall(SYS_close_range, kSocket + 1, ~0U, 0) == 0) return;
    for (long fd = sysconf(_SC_OPEN_MAX); fd > kSocket; --fd) close(static_cast<int>(fd));
}

[[noreturn]] void be_helper(const std::function<void(int)>& work, int socket) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    setsid();
    if (fork() != 0) _exit(0);
    prctl(PR_SET_NAME, "ledger_receipt");
    keep_only(socket);
    try {
        if (chdir("/") == 0) work(kSocket);
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

}  // namespace

util::Descriptor start_helper(const std::function<void(int)>& work) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), "socketpair");
    }
    util::Descriptor ours(ends[0]);
    const util::Descriptor theirs(ends[1]);
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) be_helper(work, theirs.get());
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
    return ours;
}

void send_message(int socket, const std::string& message) {
    // The final NUL tells an empty message from a closed socket.
    send(socket, message.c_str(), message.size() + 1, MSG_NOSIGNAL);
}

std::optional<std::string> receive_message(int socket, std::chrono::milliseconds timeout) {
    pollfd wanted{socket, POLLIN, 0};
    while (poll(&wanted, 1, static_cast<int>(timeout.count())) < 0 && errno == EINTR) {
    }
    std::array<char, 4096> buffer{};
    if (recv(socket, buffer.data(), buffer.size() - 1, MSG_DONTWAIT) <= 0) return std::nullopt;
    return buffer.data();
}

}  // namespace ledger::receipt
