// Files that are replaced atomically and carry a format version.
//
// A file is the line "slurm-ledger KIND VERSION CHECKSUM", then the payload. Every later format
// keeps the first three words. These functions block: inside slurmctld, call them from a Worker.
// None follows a symbolic link in the last part of a path.
#pragma once

#include <fcntl.h>

#include <string>
#include <string_view>

namespace ledger::util {

struct Format {
    std::string_view kind;  // A literal, such as "health".
    unsigned version = 1;   // The one that is written, and the newest that can be read.
};

enum class Status { kOk, kMissing, kDamaged, kNewer, kUnreadable };

struct Contents {
    Status status = Status::kOk;
    unsigned version = 0;
    std::string payload;
    std::string problem;  // A sentence that names the file, unless the status is kOk.
};

// A relative path starts from `directory`.
Contents read_file(const std::string& path, Format format, int directory = AT_FDCWD);

// Makes the parent directory if need be, and leaves a file of a newer format alone.
// Returns what went wrong, or nothing. After a failure the old file is as it was.
[[nodiscard]] std::string write_file(const std::string& path, Format format,
                                     std::string_view payload, int directory = AT_FDCWD);

// A file of a newer format stays, but is closed to all but its owner. Returns what went wrong, or
// nothing.
std::string remove_file(const std::string& path, Format format);

// Renames a damaged file to PATH.damaged, with a number if that is taken. Returns a sentence that
// says what became of it.
std::string set_aside(const std::string& path);

// "WHAT PATH: " and the text of errno.
std::string system_problem(std::string_view what, std::string_view path);

}  // namespace ledger::util
