#include "util/file.h"

#include <sys/random.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <system_error>

#include "util/descriptor.h"

namespace ledger::util {
namespace {

constexpr size_t kLongestHeader = 256;
constexpr size_t kLargestFile = size_t{1} << 30;

std::string hexadecimal(uint64_t number) {
    std::array<char, 16> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr};
}

// FNV-1a. It shows damage, not tampering.
std::string checksum(std::string_view payload) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char byte : payload) hash = (hash ^ byte) * 0x100000001b3;
    return hexadecimal(hash);
}

std::string signature(Format format) { return "slurm-ledger " + std::string(format.kind) + ' '; }

Contents failure(Status status, std::string problem) { return {status, 0, {}, std::move(problem)}; }

Descriptor open_to_read(const std::string& path, int directory) {
    return Descriptor(
        openat(directory, path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
}

// The payload of the result is the start of the file, header included.
Contents read_bytes(const std::string& path, int directory, size_t limit) {
    const Descriptor file = open_to_read(path, directory);
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0) {
        const Status why = errno == ENOENT ? Status::kMissing : Status::kUnreadable;
        return failure(why, system_problem("cannot read", path));
    }
    if (!S_ISREG(status.st_mode)) return failure(Status::kUnreadable, path + " is not a file");
    auto bytes = read_all(file, limit);
    if (!bytes) return failure(Status::kUnreadable, system_problem("cannot read", path));
    return {Status::kOk, 0, std::move(*bytes), {}};
}

// The same, but checks the kind and the version.
Contents read_versioned(const std::string& path, Format format, int directory, size_t limit) {
    Contents contents = read_bytes(path, directory, limit);
    if (contents.status != Status::kOk) return contents;
    const std::string_view bytes = contents.payload;
    const std::string start = signature(format);
    if (bytes.starts_with(start)) {
        std::from_chars(bytes.data() + start.size(), bytes.data() + bytes.size(), contents.version);
    }
    if (contents.version == 0) {
        return failure(Status::kDamaged, path + " is damaged: its first line is not a header");
    }
    if (contents.version > format.version) {
        return failure(Status::kNewer, path + " has format " + std::to_string(contents.version) +
                                           ", from a newer slurm-ledger, and is left alone");
    }
    return contents;
}

std::string header(Format format, std::string_view payload) {
    return signature(format) + std::to_string(format.version) + ' ' + checksum(payload) + '\n';
}

bool write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t size = write(fd, bytes.data(), bytes.size());
        if (size < 0 && errno != EINTR) return false;
        if (size > 0) bytes.remove_prefix(size);
    }
    return true;
}

// Hosts that share a directory may have the same process IDs.
std::string temporary_name(const std::string& path) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random) random = getpid();
    return path + ".new." + hexadecimal(random);
}

Descriptor create(const std::string& path, int directory) {
    const auto attempt = [&] {
        return Descriptor(openat(directory, path.c_str(),
                                 O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0644));
    };
    Descriptor file = attempt();
    const size_t slash = path.rfind('/');
    if (file || errno != ENOENT || slash == std::string::npos) return file;
    const std::string parent = path.substr(0, slash);
    if (mkdirat(directory, parent.c_str(), 0755) != 0 && errno != EEXIST) return file;
    return attempt();
}

}  // namespace

std::string system_problem(std::string_view what, std::string_view path) {
    const int error = errno;
    return std::string(what) + ' ' + std::string(path) + ": " +
           std::generic_category().message(error);
}

Contents read_file(const std::string& path, Format format, int directory) {
    Contents contents = read_versioned(path, format, directory, kLargestFile);
    if (contents.status != Status::kOk) return contents;
    const size_t header_size = contents.payload.find('\n') + 1;
    const std::string_view payload = std::string_view(contents.payload).substr(header_size);
    if (!contents.payload.starts_with(header({format.kind, contents.version}, payload))) {
        return failure(Status::kDamaged, path + " is damaged: its checksum does not match");
    }
    contents.payload.erase(0, header_size);
    return contents;
}

std::string write_file(const std::string& path, Format format, std::string_view payload,
                       int directory) {
    // A file that cannot be read might be of a newer format too.
    const Contents old = read_versioned(path, format, directory, kLongestHeader);
    if (old.status == Status::kNewer || old.status == Status::kUnreadable) return old.problem;

    const std::string temporary = temporary_name(path);
    const Descriptor file = create(temporary, directory);
    if (!file) return system_problem("cannot write", path);
    if (fchmod(file.get(), 0644) == 0 && write_all(file.get(), header(format, payload)) &&
        write_all(file.get(), payload) && fsync(file.get()) == 0 &&
        renameat(directory, temporary.c_str(), directory, path.c_str()) == 0) {
        return {};
    }
    std::string problem = system_problem("cannot write", path);
    unlinkat(directory, temporary.c_str(), 0);
    return problem;
}

std::string remove_file(const std::string& path, Format format) {
    const Contents old = read_versioned(path, format, AT_FDCWD, kLongestHeader);
    if (old.status == Status::kMissing) return {};
    if (old.status == Status::kNewer) {
        const Descriptor file = open_to_read(path, AT_FDCWD);
        const bool closed = file && fchmod(file.get(), 0600) == 0;
        return closed ? old.problem : system_problem("cannot protect", path);
    }
    if (unlink(path.c_str()) == 0 || errno == ENOENT) return {};
    return system_problem("cannot remove", path);
}

std::string set_aside(const std::string& path) {
    std::string aside = path + ".damaged";
    for (int copy = 2; access(aside.c_str(), F_OK) == 0; ++copy)
        aside = path + ".damaged." + std::to_string(copy);
    if (rename(path.c_str(), aside.c_str()) != 0) return system_problem("cannot rename", path);
    return "it was set aside as " + aside;
}

}  // namespace ledger::util
