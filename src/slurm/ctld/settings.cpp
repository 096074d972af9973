#include "slurm/ctld/settings.h"

#include "slurm/compat/wrappers.h"

namespace ledger::ctld {
namespace {

// From 23.11 slurmctld reconfigures by executing itself anew, and only its environment survives.
constexpr const char* kLastGood = "SLURM_LEDGER_LAST_GOOD_SETTINGS";

void remember(const conf::Document& document) {
    std::string text;
    for (const conf::Line& line : document.lines) text += line.text() + "\n";
    setenv(kLastGood, text.c_str(), 1);
}

Options last_good() {
    const char* text = std::getenv(kLastGood);
    if (text == nullptr) {
        // Adding a variable is safe only now, before slurmctld's other threads read them.
        remember({});
        return {};
    }
    const OptionsOrError parsed = options_from(conf::parse_document(text, kLastGood));
    return std::holds_alternative<Options>(parsed) ? std::get<Options>(parsed) : Options{};
}

}  // namespace

Options read_settings() {
    char name[] = "ledger.conf";
    const conf::Document document = conf::read_document(take_string(get_extra_conf_path(name)));
    const OptionsOrError parsed = options_from(document);
    if (const auto* mistake = std::get_if<conf::Error>(&parsed)) {
        log_error(mistake->text() + "; keeping the settings as they were");
        return last_good();
    }
    remember(document);
    return std::get<Options>(parsed);
}

}  // namespace ledger::ctld
