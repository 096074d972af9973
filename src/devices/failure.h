// Why confinement could not be set up or proved.
#pragma once

#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace ledger::devices {

class DeviceError : public std::runtime_error {
public:
    DeviceError(int code, const std::string& message, std::string verifier = {})
        : std::runtime_error(message), code_(code), verifier_(std::move(verifier)) {}

    // A failed system call: "cannot <action>: <the text of the errno>".
    static DeviceError cannot(const std::string& action, int code, std::string verifier = {}) {
        return {code, "cannot " + action + ": " + std::generic_category().message(code),
                std::move(verifier)};
    }

    int code() const { return code_; }
    const std::string& verifier() const { return verifier_; }

private:
    int code_;
    std::string verifier_;
};

}  // namespace ledger::devices
