#include "health/files.h"

#include <sys/file.h>

#include "health/codec.h"
#include "util/descriptor.h"

namespace ledger::health {
namespace {

template <typename Value>
Loaded<Value> load(const std::string& path, util::Format format,
                   std::optional<Value> (*decode)(std::string_view)) {
    const util::Contents contents = util::read_file(path, format);
    if (contents.status != util::Status::kOk) return {{}, contents.status, contents.problem};
    auto value = decode(contents.payload);
    if (!value) return {{}, util::Status::kDamaged, path + " is damaged: a line makes no sense"};
    return {std::move(*value), util::Status::kOk, {}};
}

}  // namespace

std::string health_path(const std::string& directory) { return directory + "/health"; }
std::string cleared_path(const std::string& directory) { return directory + "/health-cleared"; }

Loaded<Records> load_records(const std::string& directory) {
    return load(health_path(directory), kHealthFormat, decode_records);
}

Loaded<Clearances> load_clearances(const std::string& directory) {
    return load(cleared_path(directory), kClearedFormat, decode_clearances);
}

std::string clear_nodes(const std::string& directory, const std::vector<std::string>& nodes,
                        Time now) {
    const util::Descriptor lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock) return util::system_problem("cannot open", directory);
    // Keeps two commands from undoing each other. Not every file system can lock a directory.
    flock(lock.get(), LOCK_EX);
    auto cleared = load_clearances(directory);
    if (cleared.status == util::Status::kDamaged) util::set_aside(cleared_path(directory));
    for (const auto& node : nodes) cleared.value[node] = now;
    return util::write_file(cleared_path(directory), kClearedFormat, encode(cleared.value));
}

}  // namespace ledger::health
