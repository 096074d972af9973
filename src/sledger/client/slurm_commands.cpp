#include "sledger/client/slurm_commands.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <random>

#include "conf/text.h"
#include "sledger/command.h"
#include "util/descriptor.h"
#include "util/file.h"

namespace ledger::sledger {
namespace {

using Words = std::vector<std::string>;

// Without the variables by which users change what the commands select and print.
Words plain_environment() {
    Words variables{"SLURM_TIME_FORMAT=%s"};
    for (char** entry = environ; *entry; ++entry) {
        const std::string_view variable = *entry;
        if (!variable.starts_with("SQUEUE_") && !variable.starts_with("SINFO_") &&
            !variable.starts_with("SCONTROL_") && !variable.starts_with("SLURM_TIME_FORMAT=") &&
            !variable.starts_with("SLURM_JSON=") && !variable.starts_with("SLURM_YAML=")) {
            variables.emplace_back(variable);
        }
    }
    return variables;
}

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers;
    for (auto& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

std::string contents_of(const util::Descriptor& file) {
    std::string text;
    std::array<char, 65536> block{};
    for (ssize_t size = 0;
         (size = pread(file.get(), block.data(), block.size(), text.size())) > 0;) {
        text.append(block.data(), size);
    }
    return text;
}

// Returns the wait status.
int run_into(Words words, int out, int err) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    Words environment = plain_environment();
    pid_t child = 0;
    const int error = posix_spawnp(&child, words[0].c_str(), &actions, nullptr,
                                   pointers_to(words).data(), pointers_to(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw CommandError("cannot run " + words[0] + ": " + std::strerror(error) +
                           "; Slurm's commands must be in PATH");
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

std::string random_separator() {
    std::random_device random;
    return "|" + std::to_string(random()) + std::to_string(random()) + "|";
}

}  // namespace

std::string run_slurm(const Words& words) {
    const util::Descriptor out(memfd_create("out", MFD_CLOEXEC));
    const util::Descriptor err(memfd_create("err", MFD_CLOEXEC));
    if (!out || !err) throw CommandError(util::system_problem("cannot run", words[0]));
    if (run_into(words, out.get(), err.get()) != 0) {
        const std::string said = contents_of(err);
        throw CommandError(words[0] + " failed: " +
                           std::string(conf::trim(said.empty() ? contents_of(out) : said)));
    }
    return contents_of(out);
}

void Fields::set(const std::string& name, std::string_view value) {
    values_[name] = value == "(null)" || value == "N/A" ? "" : value;
}

uint64_t Fields::number(const std::string& name) const {
    return conf::parse_number(text(name)).value_or(0);
}

std::vector<Fields> query(Words words, const Words& fields) {
    const std::string separator = random_separator();
    std::string format;
    for (const auto& field : fields)
        format += (format.empty() ? "" : ",") + field + ":0" + separator;
    words.insert(words.end(), {"--noheader", "--Format=" + format});
    const std::string output = run_slurm(words);

    std::vector<Fields> rows;
    for (std::string_view rest = output; !conf::trim(rest).empty();) {
        Fields& row = rows.emplace_back();
        for (const auto& field : fields) {
            const size_t end = rest.find(separator);
            if (end == std::string_view::npos) {
                throw CommandError(words[0] + " did not print the field " + field);
            }
            row.set(field, conf::trim(rest.substr(0, end)));
            rest.remove_prefix(end + separator.size());
        }
    }
    return rows;
}

}  // namespace ledger::sledger
