// An open file descriptor that closes itself, and reading from one.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <utility>

namespace ledger::util {

class Descriptor {
public:
    explicit Descriptor(int fd = -1) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor() {
        if (fd_ >= 0) close(fd_);
    }

    [[nodiscard]] int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

// Reads to the end, or `limit` bytes. Gives nothing, with errno set, if that or the opening failed.
inline std::optional<std::string> read_all(const Descriptor& file, size_t limit = SIZE_MAX) {
    if (!file) return std::nullopt;
    std::string bytes;
    std::array<char, 8192> block{};
    while (const ssize_t size =
               read(file.get(), block.data(), std::min(block.size(), limit - bytes.size()))) {
        if (size < 0 && errno != EINTR) return std::nullopt;
        if (size > 0) bytes.append(block.data(), size);
    }
    return bytes;
}

}  // namespace ledger::util
