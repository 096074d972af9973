#include "devices/loader.h"

#include <bpf/bpf.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

#include "devices/failure.h"

namespace ledger::devices {
namespace {

constexpr size_t kLogSize = size_t{256} * 1024;
constexpr size_t kExcerptSize = sizeof(ledger_device_error::verifier) - 1;

// Before Linux 5.11 a program counts against RLIMIT_MEMLOCK. Putting the limit back also undoes
// libbpf's own raising of it, which every child would inherit.
class RaisedMemlock {
public:
    RaisedMemlock() {
        getrlimit(RLIMIT_MEMLOCK, &saved_);
        const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
        const rlimit hard{saved_.rlim_max, saved_.rlim_max};
        if (setrlimit(RLIMIT_MEMLOCK, &unlimited) != 0) setrlimit(RLIMIT_MEMLOCK, &hard);
    }
    RaisedMemlock(const RaisedMemlock&) = delete;
    RaisedMemlock& operator=(const RaisedMemlock&) = delete;
    ~RaisedMemlock() { setrlimit(RLIMIT_MEMLOCK, &saved_); }

private:
    rlimit saved_{};
};

// Returns a descriptor, or less than 0 with errno set. An empty `log` asks for none.
int try_load(const Program& program, std::span<char> log) {
    bpf_prog_load_opts options{};
    options.sz = sizeof options;
    options.log_level = log.empty() ? 0 : 1;
    options.log_buf = log.data();
    options.log_size = log.size();
    return bpf_prog_load(BPF_PROG_TYPE_CGROUP_DEVICE, "ledger_devices", "GPL", program.data(),
                         program.size(), &options);
}

}  // namespace

util::Descriptor load(const Program& program) {
    const RaisedMemlock raised;
    if (const int loaded = try_load(program, {}); loaded >= 0) return util::Descriptor(loaded);
    const int first_errno = errno;

    std::string log(kLogSize, '\0');
    if (const int loaded = try_load(program, log); loaded >= 0) return util::Descriptor(loaded);
    throw DeviceError::cannot("load the device filter", first_errno, excerpt_of(log.c_str()));
}

std::string excerpt_of(std::string_view log) {
    log = log.substr(0, log.find_last_not_of(" \n") + 1);
    std::string excerpt(log.substr(log.size() - std::min(log.size(), kExcerptSize)));
    for (char& letter : excerpt) {
        if (letter == '\n') letter = '|';
        if (letter < ' ' || letter > '~') letter = ' ';
    }
    return excerpt;
}

}  // namespace ledger::devices
