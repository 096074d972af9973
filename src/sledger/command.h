// What a subcommand is. To add one: write its file, declare its maker below, list it in main.cpp
// and Makefile.inc, and describe it in sledger.1.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace ledger::sledger {

enum class Exit {
    kOk = 0,
    kFound = 1,   // The command worked, and found something that needs attention.
    kUsage = 2,   // The command line is wrong.
    kFailed = 3,  // The command could not do its work.
};

// Ends the command with Exit::kFailed and this message.
struct CommandError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The same, with Exit::kUsage.
struct Misuse : CommandError {
    using CommandError::CommandError;
};

struct Argument {
    const char* name;  // "--name" for an option, "NAME" for a positional argument.
    const char* help;
    std::variant<bool*, uint32_t*, std::string*, std::vector<std::string>*> value;
    bool required = false;
};

struct Usage {
    const char* name;
    const char* summary;
    std::vector<Argument> arguments;
    std::vector<std::string>* rest = nullptr;  // If set, it takes all other words, in order.
};

// The options that every subcommand has.
struct Context {
    bool json = false;
    std::string slurm_conf;
};

class Command {
public:
    virtual ~Command() = default;
    // The arguments point at members, which are filled in before run().
    virtual Usage usage() = 0;
    virtual Exit run(const Context& context) = 0;
};

std::unique_ptr<Command> make_audit();
std::unique_ptr<Command> make_check();
std::unique_ptr<Command> make_health();
std::unique_ptr<Command> make_lost();
std::unique_ptr<Command> make_map();
std::unique_ptr<Command> make_metrics();
std::unique_ptr<Command> make_power();
std::unique_ptr<Command> make_replay();
std::unique_ptr<Command> make_rescue();
std::unique_ptr<Command> make_stranded();
std::unique_ptr<Command> make_try();
std::unique_ptr<Command> make_why();

}  // namespace ledger::sledger
