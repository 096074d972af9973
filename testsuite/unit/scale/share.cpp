#include "unit/scale/share.h"

#include <numeric>

namespace ledger::test {
namespace {

uint32_t total_of(const BySocket& counts) {
    return std::accumulate(counts.begin(), counts.end(), 0U);
}

uint32_t threads_used(const Room& room, const Request& request) {
    const uint32_t threads = room.shape->threads();
    return request.threads_per_core == 0 ? threads : std::min(threads, request.threads_per_core);
}

// The devices of the wanted type, whether they are free or not.
uint64_t matching(const Room& room, const GresWant& want) {
    const FreeDevices& pool = room.of(want.kind);
    uint64_t found = 0;
    for (uint32_t device = 0; device < kMostDevices && pool.near[device] != 0; ++device) {
        if (want.type == GresType::kAny || want.type == pool.type[device]) found |= bit(device);
    }
    return found;
}

uint32_t free_count(const Room& room, const GresWant& want) {
    return count_bits(room.of(want.kind).free & matching(room, want));
}

Mebibytes memory_of(const Share& share, const Room& room, const Request& request) {
    if (request.memory_basis == MemoryBasis::kPerCpu)
        return request.memory * total_of(share.cores) * threads_used(room, request);
    Mebibytes memory = request.memory;
    for (size_t w = 0; w < request.gres.size(); ++w)
        memory = memory + request.gres[w].memory_per_unit * count_bits(share.devices[w]);
    return memory;
}

// One try at a share: first the devices, then cores on the sockets that they allow.
class ShareBuilder {
public:
    ShareBuilder(NodeIndex node, const Room& room, const Request& request)
        : room_(room), request_(request), threads_(threads_used(room, request)), share_{node} {}

    std::optional<Share> build(Appetite appetite) {
        for (size_t w = 0; w < request_.gres.size(); ++w) {
            if (!take_devices(w, appetite)) return std::nullopt;
        }
        if (sockets_ == 0) sockets_ = room_.all_sockets();
        share_.tasks = std::min(appetite.tasks, most_tasks());
        const bool is_exact =
            request_.tasks_per_node != 0 || std::ranges::any_of(request_.gres, &GresWant::per_task);
        if (share_.tasks < (is_exact ? appetite.tasks : 1)) return std::nullopt;
        if (!take_cores() || memory_of(share_, room_, request_) > room_.memory) return std::nullopt;
        return share_;
    }

private:
    bool take_devices(size_t w, Appetite appetite) {
        const GresWant& want = request_.gres[w];
        if (want.per_socket != 0) return take_by_socket(w);
        const uint64_t least = want.per_node + want.per_task * appetite.tasks;
        const uint64_t most = least != 0 ? least : appetite.devices;
        const bool is_bound = binds(want);
        uint64_t taken = 0;
        while (taken < most && (is_bound ? take_bound(w) : take_one(w, room_.all_sockets())))
            ++taken;
        return taken >= std::max<uint64_t>(1, least);
    }

    bool binds(const GresWant& want) const {
        bool has_affinity = false;
        for_each_bit(request_.enforce_binding ? matching(room_, want) : 0, [&](uint32_t device) {
            has_affinity |= room_.of(want.kind).near[device] != room_.all_sockets();
        });
        return has_affinity;
    }

    uint64_t left_near(size_t w, uint64_t sockets) const {
        const FreeDevices& pool = room_.of(request_.gres[w].kind);
        uint64_t found = 0;
        for_each_bit(pool.free & matching(room_, request_.gres[w]) & ~share_.devices[w],
                     [&](uint32_t device) {
                         if ((pool.near[device] & sockets) != 0) found |= bit(device);
                     });
        return found;
    }

    bool take_one(size_t w, uint64_t sockets) {
        const uint64_t left = left_near(w, sockets);
        share_.devices[w] |= left & -left;
        return left != 0;
    }

    // The socket with the most free cores for each device, among those that have enough devices.
    std::optional<uint32_t> roomiest_socket(size_t w, uint64_t among, uint64_t devices) const {
        std::optional<uint32_t> best;
        uint32_t most = 0;
        for_each_bit(among, [&](uint32_t socket) {
            const uint32_t cpus = room_.cores_on[socket] * threads_ / (devices_on_[socket] + 1);
            if (cpus <= most || count_bits(left_near(w, bit(socket))) < devices) return;
            best = socket;
            most = cpus;
        });
        return best;
    }

    bool take_bound(size_t w) {
        const auto socket = roomiest_socket(w, room_.all_sockets(), 1);
        if (!socket) return false;
        const uint32_t device = std::countr_zero(left_near(w, bit(*socket)));
        share_.devices[w] |= bit(device);
        share_.cores[*socket] = 1;
        ++devices_on_[*socket];
        sockets_ |= room_.of(request_.gres[w].kind).near[device];
        return true;
    }

    bool take_by_socket(size_t w) {
        const uint64_t each = request_.gres[w].per_socket;
        while (count_bits(sockets_) < request_.min_sockets) {
            const auto socket = roomiest_socket(w, room_.all_sockets() & ~sockets_, each);
            if (!socket) return false;
            for (uint64_t taken = 0; taken < each; ++taken) take_one(w, bit(*socket));
            share_.cores[*socket] = 1;
            sockets_ |= bit(*socket);
        }
        return true;
    }

    // The CPUs that tasks can use on so many cores of one socket.
    uint32_t task_cpus(uint32_t cores) const {
        const uint32_t limit = request_.tasks_per_socket * request_.cpus_per_task;
        return limit == 0 ? cores * threads_ : std::min(limit, cores * threads_);
    }

    uint32_t most_tasks() const {
        uint64_t cpus = 0;
        for_each_bit(sockets_, [&](uint32_t socket) { cpus += task_cpus(room_.cores_on[socket]); });
        if (request_.memory_basis == MemoryBasis::kPerCpu)
            cpus = std::min(cpus, room_.memory.count / request_.memory.count / threads_ * threads_);
        return cpus / request_.cpus_per_task;
    }

    void take_cores_for_tasks() {
        uint64_t lack = share_.tasks * request_.cpus_per_task;
        for (const uint32_t cores : share_.cores) lack = sub_sat(lack, task_cpus(cores));
        for_each_bit(sockets_, [&](uint32_t socket) {
            const uint32_t held = task_cpus(share_.cores[socket]);
            const uint64_t more =
                std::min<uint64_t>(lack, task_cpus(room_.cores_on[socket]) - held);
            if (more != 0) share_.cores[socket] = divide_up(held + more, threads_);
            lack = sub_sat(lack, task_cpus(share_.cores[socket]) - held);
        });
    }

    bool take_cores() {
        take_cores_for_tasks();
        if (request_.whole_node) share_.cores = room_.cores_on;
        uint64_t cpus = 0;
        for (size_t w = 0; w < request_.gres.size(); ++w)
            cpus += request_.gres[w].cpus_per_unit * count_bits(share_.devices[w]);
        uint64_t lack = sub_sat(divide_up(cpus, threads_), total_of(share_.cores));
        for_each_bit(sockets_, [&](uint32_t socket) {
            const uint64_t more =
                std::min<uint64_t>(lack, room_.cores_on[socket] - share_.cores[socket]);
            share_.cores[socket] += more;
            lack -= more;
        });
        return lack == 0;
    }

    const Room& room_;
    const Request& request_;
    uint32_t threads_;
    Share share_;
    uint64_t sockets_ = 0;  // those on which the share may have cores
    BySocket devices_on_{};
};

CoreMask cores_of(const Share& share, const Room& room) {
    CoreMask cores;
    BySocket left = share.cores;
    for_each_bit(room.cores.words(), [&](uint32_t core) {
        uint32_t& wanted = left[core / room.shape->cores_per_socket()];
        if (wanted == 0) return;
        cores.set(core);
        --wanted;
    });
    return cores;
}

std::vector<GresHold> holds_of(const Share& share, const Room& room, const Request& request) {
    std::vector<GresHold> holds;
    for (size_t w = 0; w < request.gres.size(); ++w) {
        const GresKind kind = request.gres[w].kind;
        for (const GresType type : {GresType::kAny, kOld, kNew}) {
            GresHold hold{kind, type};
            for_each_bit(share.devices[w], [&](uint32_t device) {
                if (room.of(kind).type[device] == type) hold.devices |= bit(device);
            });
            if (hold.devices != 0) holds.push_back(hold);
        }
    }
    return holds;
}

}  // namespace

uint32_t Share::device_count() const {
    uint32_t count = 0;
    for (const uint64_t set : devices) count += count_bits(set);
    return count;
}

std::optional<Share> share_of(NodeIndex node, const Room& room, const Request& request,
                              Appetite appetite) {
    if (request.whole_node && !room.is_idle) return std::nullopt;
    uint32_t most_devices = 1;
    uint32_t* to_lower = &appetite.devices;
    for (const GresWant& want : request.gres) {
        const uint32_t free = free_count(room, want);
        if (free == 0) return std::nullopt;
        if (want.is_job_wide()) most_devices = std::max(most_devices, free);
        if (want.per_task == 0) continue;
        appetite.tasks = std::min<uint64_t>(appetite.tasks, free / want.per_task);
        to_lower = &appetite.tasks;
    }
    appetite.devices = std::min(appetite.devices, most_devices);
    if (request.tasks_per_node != 0) appetite.tasks = request.tasks_per_node;
    // Devices cost cores and memory, so fewer may fit where more do not.
    for (; *to_lower > 0; --*to_lower) {
        if (auto share = ShareBuilder(node, room, request).build(appetite)) return share;
    }
    return std::nullopt;
}

void add_share(const Share& share, const Room& room, const Request& request,
               Allocation& allocation) {
    const bool by_cpu = request.cr_type == ConsumableResource::kCpu;
    const uint32_t threads = by_cpu ? threads_used(room, request) : room.shape->threads();
    allocation.add(share.node, total_of(share.cores) * threads, memory_of(share, room, request),
                   cores_of(share, room), holds_of(share, room, request));
}

}  // namespace ledger::test
