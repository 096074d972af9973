#include "store/health_files.h"

#include <sys/file.h>

#include "core/health/codec.h"
#include "store/descriptor.h"

namespace ledger::store {
namespace {

template <typename Value>
Loaded<Value> load(const std::string& path, Format format,
                   std::optional<Value> (*decode)(std::string_view)) {
    const Contents contents = read_file(path, format);
    if (contents.status != Status::kOk) return {{}, contents.status, contents.problem};
    auto value = decode(contents.payload);
    if (!value) return {{}, Status::kDamaged, path + " is damaged: a line makes no sense"};
    return {std::move(*value), Status::kOk, {}};
}

}  // namespace

std::string health_path(const std::string& directory) { return directory + "/health"; }
std::string cleared_path(const std::string& directory) { return directory + "/health-cleared"; }

Loaded<health::Records> load_records(const std::string& directory) {
    return load(health_path(directory), kHealthFormat, health::decode_records);
}

Loaded<health::Clearances> load_clearances(const std::string& directory) {
    return load(cleared_path(directory), kClearedFormat, health::decode_clearances);
}

std::string clear_nodes(const std::string& directory, const std::vector<std::string>& nodes,
                        health::Time now) {
    const Descriptor lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock) return system_problem("cannot open", directory);
    // Keeps two commands from undoing each other. Not every file system can lock a directory.
    flock(lock.get(), LOCK_EX);
    auto cleared = load_clearances(directory);
    if (cleared.status == Status::kDamaged) set_aside(cleared_path(directory));
    for (const auto& node : nodes) cleared.value[node] = now;
    return write_file(cleared_path(directory), kClearedFormat, health::encode(cleared.value));
}

}  // namespace ledger::store
