// In Slurm 22.05 only slurmd knows the files of a GRES without a plugin, so there slurmd writes
// them to its spool directory for slurmstepd. Later releases need none of this.
#include "slurm/stepd/gres_files.h"

#include <arpa/inet.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <map>
#include <mutex>
#include <set>
#include <sstream>

#include "devices/failure.h"
#include "slurm/stepd/compat.h"
#include "util/descriptor.h"

#include "slurm/stepd/headers.h"

namespace ledger::stepd {

#if SLURM_HAS_PLUGINLESS_GRES_DEVICES

void publish_gres_files() {}

void add_pluginless_devices(void*, bool, std::vector<devices::Device>&) {}

#else

namespace {

using devices::Device;
using devices::DeviceError;

constexpr std::string_view kFormatLine = "bpf_devices gres files, version 1";

std::string published_path() { return settings().spool_directory + "/bpf_devices.gres"; }

// Reads the fields of one of Slurm's packed buffers.
class Unpacker {
public:
    explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}

    std::string_view take(size_t size) {
        if (size > bytes_.size())
            throw DeviceError(EPROTO, "cannot understand slurmd's GRES records");
        const std::string_view taken = bytes_.substr(0, size);
        bytes_.remove_prefix(size);
        return taken;
    }
    uint32_t native_number() {
        uint32_t value = 0;
        memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }
    uint32_t number() { return ntohl(native_number()); }
    std::string text() {
        const std::string_view terminated = take(number());
        return std::string(terminated.substr(0, terminated.find('\0')));
    }

private:
    std::string_view bytes_;
};

struct GresRecord {
    uint32_t flags;
    std::string files;
    uint32_t gres_id;
};

// gres.conf merged with slurm.conf, in the order that numbers the units. slurmd hands that out
// only for a step that sets GPU frequencies or bindings, so ask as such a step.
std::string packed_records() {
    const util::Descriptor file(memfd_create("gres", MFD_CLOEXEC));
    if (!file) throw DeviceError::cannot("read slurmd's GRES records", errno);
    launch_tasks_request_msg_t request{};
    request.accel_bind_type = ACCEL_BIND_VERBOSE;
    slurm_msg_t message{};
    message.msg_type = REQUEST_LAUNCH_TASKS;
    message.data = &request;
    gres_g_send_stepd(file.get(), &message);

    std::string bytes(lseek(file.get(), 0, SEEK_CUR), '\0');
    if (pread(file.get(), bytes.data(), bytes.size(), 0) < 0) {
        throw DeviceError::cannot("read slurmd's GRES records", errno);
    }
    Unpacker sent(bytes);
    sent.take(sent.native_number());  // The plugins' own data.
    return std::string(sent.take(sent.native_number()));
}

GresRecord unpack_record(Unpacker& packed) {
    GresRecord record{};
    record.flags = packed.number();
    packed.take(sizeof(uint64_t) + sizeof(uint32_t));  // Count and CPU count.
    packed.text();                                     // Cores.
    if (packed.number() != NO_VAL) packed.text();      // Their bitmap.
    record.files = packed.text();
    for (int skipped = 0; skipped < 4; ++skipped) packed.text();  // Links, name, type and UUID.
    record.gres_id = packed.number();
    return record;
}

std::vector<GresRecord> unpack_records(std::string_view bytes) {
    Unpacker packed(bytes);
    packed.number();  // AutoDetect.
    std::vector<GresRecord> records;
    if (packed.number() == 0) return records;
    for (uint32_t left = packed.number(); left > 0; --left)
        records.push_back(unpack_record(packed));
    return records;
}

std::vector<std::string> expand(const std::string& files) {
    std::vector<std::string> paths;
    if (files.empty()) return paths;
    hostlist_t list = hostlist_create(files.c_str());
    if (list == nullptr)
        throw DeviceError(EINVAL, "cannot understand File=" + files + " in gres.conf");
    while (char* path = hostlist_shift(list)) {
        paths.emplace_back(path);
        free(path);
    }
    hostlist_destroy(list);
    return paths;
}

// One line for each file: the GRES, the unit of it that the file belongs to, and the device.
std::string describe(const std::vector<GresRecord>& records) {
    std::ostringstream lines;
    std::map<uint32_t, uint32_t> next_unit;
    for (const GresRecord& record : records) {
        const bool is_one_unit = (record.flags & GRES_CONF_HAS_MULT) != 0;
        uint32_t& unit = next_unit[record.gres_id];
        for (const std::string& path : expand(record.files)) {
            if (const auto number = devices::device_at(path)) {
                lines << record.gres_id << ' ' << unit << ' ' << number->type << ' '
                      << number->major << ' ' << number->minor << ' ' << std::quoted(path) << '\n';
            }
            if (!is_one_unit) ++unit;
        }
        if (is_one_unit) ++unit;
    }
    return lines.str();
}

void replace_file(const std::string& path, const std::string& lines) {
    const std::string draft = path + ".new";
    std::ofstream file(draft);
    file << kFormatLine << '\n' << lines;
    file.close();
    if (!file || rename(draft.c_str(), path.c_str()) != 0) {
        const int code = errno;
        throw DeviceError::cannot("write " + path, code);
    }
}

struct Unit {
    uint32_t gres_id;
    uint32_t index;
    bool of_job;
};

// On a node, an allocation describes that node alone.
int holds_unit(void* entry, void* key) {
    const auto& state = *static_cast<gres_state_t*>(entry);
    const auto& unit = *static_cast<Unit*>(key);
    if (state.plugin_id != unit.gres_id) return 0;
    bitstr_t** nodes = unit.of_job
                           ? static_cast<gres_job_state_t*>(state.gres_data)->gres_bit_alloc
                           : static_cast<gres_step_state_t*>(state.gres_data)->gres_bit_alloc;
    return nodes != nullptr && nodes[0] != nullptr && unit.index < bit_size(nodes[0]) &&
           bit_test(nodes[0], unit.index);
}

}  // namespace

void publish_gres_files() {
    static std::mutex mutex;
    static std::string published;
    const std::scoped_lock lock(mutex);
    std::string packed = packed_records();
    const std::string path = published_path();
    if (packed == published && access(path.c_str(), F_OK) == 0) return;
    replace_file(path, describe(unpack_records(packed)));
    published = std::move(packed);
}

void add_pluginless_devices(void* allocation, bool is_job, std::vector<Device>& devices) {
    const std::string path = published_path();
    const auto unreadable = [&] {
        return DeviceError(EIO, "cannot read " + path + "; restart slurmd");
    };
    std::ifstream file(path);
    if (std::string format; !std::getline(file, format) || format != kFormatLine)
        throw unreadable();

    std::set<std::string> known;
    for (const Device& device : devices) known.insert(device.path);
    Unit unit{.gres_id = 0, .index = 0, .of_job = is_job};
    for (Device device{}; file >> unit.gres_id;) {
        file >> unit.index >> device.number.type >> device.number.major >> device.number.minor >>
            std::quoted(device.path);
        if (!file) throw unreadable();
        if (known.contains(device.path)) continue;
        device.granted = allocation != nullptr &&
                         list_find_first(static_cast<List>(allocation), holds_unit, &unit);
        devices.push_back(device);
    }
    if (!file.eof()) throw unreadable();
}

#endif

}  // namespace ledger::stepd
