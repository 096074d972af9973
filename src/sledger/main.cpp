// The command line of sledger. CLI11 is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>

#include "conf/options.h"
#include "ledger_config.h"
#include "sledger/command.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

constexpr std::array kMakers{
    make_why,   make_try,    make_map,  make_stranded, make_audit,  make_metrics,
    make_check, make_health, make_lost, make_power,    make_rescue, make_replay,
};

constexpr const char* kFooter =
    "Exit status: 0 all is well, 1 something needs attention, 2 wrong usage, 3 could not run.\n"
    "See sledger(1).";

CLI::Option* bind(CLI::App& app, const Argument& argument, bool* value) {
    return app.add_flag(argument.name, *value, argument.help);
}

template <typename Value>
CLI::Option* bind(CLI::App& app, const Argument& argument, Value* value) {
    return app.add_option(argument.name, *value, argument.help);
}

void add_arguments(CLI::App& app, const std::vector<Argument>& arguments) {
    for (const auto& argument : arguments) {
        std::visit([&](auto* value) { bind(app, argument, value)->required(argument.required); },
                   argument.value);
    }
}

Exit run_command(Command& command, Context& context) {
    try {
        if (context.slurm_conf.empty()) {
            context.slurm_conf = find_slurm_conf();
        } else {
            setenv("SLURM_CONF", context.slurm_conf.c_str(), 1);  // For Slurm's own commands.
        }
        const Exit exit = command.run(context);
        if (std::fflush(stdout) != 0 || std::ferror(stdout))
            throw CommandError("cannot write the output");
        return exit;
    } catch (const std::exception& error) {
        warn(error.what());
        if (context.json) print(Json::object({{"error", error.what()}}));
        return dynamic_cast<const Misuse*>(&error) != nullptr ? Exit::kUsage : Exit::kFailed;
    }
}

Exit run(int argc, char** argv) {
    Context context;
    const std::vector<Argument> common{
        {"--json", "Print JSON", &context.json},
        {"--conf", "The path of slurm.conf (default: $SLURM_CONF)", &context.slurm_conf}};
    CLI::App app("Explains and checks a Slurm cluster.", "sledger");
    app.footer(kFooter);
    app.set_version_flag("--version", "sledger " PACKAGE_VERSION);
    app.require_subcommand(0, 1);
    add_arguments(app, common);

    std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
    for (const auto make : kMakers) {
        auto command = make();
        const Usage usage = command->usage();
        CLI::App* subcommand = app.add_subcommand(usage.name, usage.summary);
        add_arguments(*subcommand, usage.arguments);
        add_arguments(*subcommand, common);
        subcommand->allow_extras(usage.rest != nullptr);
        commands.emplace_back(subcommand, std::move(command));
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return Exit::kOk;
    } catch (const CLI::ParseError& error) {
        warn(std::string(error.what()) + "; try sledger --help");
        return Exit::kUsage;
    }
    for (const auto& [subcommand, command] : commands) {
        if (!subcommand->parsed()) continue;
        if (auto* rest = command->usage().rest) *rest = subcommand->remaining();
        return run_command(*command, context);
    }
    std::fputs(app.help().c_str(), stderr);
    return Exit::kUsage;
}

}  // namespace
}  // namespace ledger::sledger

int main(int argc, char** argv) {
    try {
        return static_cast<int>(ledger::sledger::run(argc, argv));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "sledger: %s\n", error.what());
        return static_cast<int>(ledger::sledger::Exit::kFailed);
    }
}
