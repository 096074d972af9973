#include "slurm/compat/version.h"

#include <dlfcn.h>
#include <link.h>

#include <optional>
#include <string>
#include <string_view>

namespace ledger {
namespace {

// The program has accepted its other plugins, so they carry its version, whatever its structures
// are.
int find_accepted_plugin(dl_phdr_info* object, size_t, void* result) {
    const std::string_view path = object->dlpi_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (!name.starts_with("auth_") && !name.starts_with("cgroup_") && !name.starts_with("cred_") &&
        !name.starts_with("hash_")) {
        return 0;
    }
    *static_cast<std::string*>(result) = path;
    return 1;
}

std::optional<uint32_t> running_version() {
    std::string path;
    if (dl_iterate_phdr(find_accepted_plugin, &path) == 0) return std::nullopt;
    void* plugin = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (plugin == nullptr) return std::nullopt;
    std::optional<uint32_t> version;
    if (const void* symbol = dlsym(plugin, "plugin_version")) {
        version = *static_cast<const uint32_t*>(symbol);
    }
    dlclose(plugin);
    return version;
}

std::string text_of(uint32_t version) {
    const uint32_t month = version >> 8 & 0xff;
    return std::to_string(version >> 16) + (month < 10 ? ".0" : ".") + std::to_string(month) + "." +
           std::to_string(version & 0xff);
}

}  // namespace

std::optional<std::string> version_mismatch(uint32_t own_version) {
    const auto running = running_version();
    if (!running || *running == own_version) return std::nullopt;
    return "built for Slurm " + text_of(own_version) + ", but this is Slurm " + text_of(*running) +
           "; rebuild the plugin";
}

}  // namespace ledger
