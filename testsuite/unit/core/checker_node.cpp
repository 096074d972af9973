// The checker's rules for one node.
#include <numeric>

#include "unit/core/checker.h"

namespace ledger::test {
namespace {

uint64_t sum(const std::vector<uint64_t>& amounts) {
    return std::accumulate(amounts.begin(), amounts.end(), uint64_t{0});
}

bool is_near(const Unit& unit, uint32_t socket) {
    return unit.sockets.empty() || std::count(unit.sockets.begin(), unit.sockets.end(), socket) > 0;
}

bool matches(const GresWant& want, const Unit& unit) {
    return want.type == GresType::kAny || want.type == unit.type;
}

Partition partition_named(const Cluster& cluster, const std::string& name) {
    const Partition* found = cluster.find_partition(name);
    return found != nullptr ? *found : Partition{.name = name};
}

// The amount of each of the pool's units that a hold stands for.
void add_hold(const Pool& pool, const GresHold& hold, std::vector<uint64_t>& amounts) {
    const bool counted = pool.style == PoolStyle::kCounted;
    const size_t named = counted ? 0 : std::bit_width(hold.devices);
    amounts.resize(std::max({amounts.size(), pool.units.size(), named}));
    for (uint32_t unit = 0; unit < amounts.size(); ++unit) {
        const bool held =
            counted ? pool.units[unit].type == hold.type : (hold.devices >> unit & 1) != 0;
        if (held) amounts[unit] += hold.amount;
    }
}

// Matches `demands[next...]`, each a socket that needs one device, on distinct devices near them.
bool match_devices(const Pool& pool, std::vector<uint64_t>& amounts,
                   const std::vector<uint32_t>& demands, size_t next) {
    if (next == demands.size()) return true;
    for (size_t unit = 0; unit < amounts.size(); ++unit) {
        if (amounts[unit] == 0 || !is_near(pool.units[unit], demands[next])) continue;
        --amounts[unit];
        if (match_devices(pool, amounts, demands, next + 1)) return true;
        ++amounts[unit];
    }
    return false;
}

}  // namespace

std::map<NodeIndex, Neighbours> neighbours_on(const World& world,
                                              const std::vector<NodeIndex>& nodes) {
    const NodeSet wanted = set_of(world.ledger.cluster().node_count(), nodes);
    std::map<NodeIndex, Neighbours> neighbours;
    world.ledger.for_each_record([&](const Record& job) {
        for (size_t index = 0; index < job.allocation.size(); ++index) {
            const NodeIndex node = job.allocation[index].node;
            if (wanted.test(node)) neighbours[node].emplace_back(&job, index);
        }
    });
    return neighbours;
}

NodeChecker::NodeChecker(const World& world, const Request& request, const Moment& moment,
                         NodeIndex node, const Neighbours& neighbours)
    : request_(request),
      policy_(world.ledger.cluster().policy()),
      shape_(world.ledger.cluster().shape(node)),
      node_(node),
      partition_(partition_named(world.ledger.cluster(), request.partition)),
      threads_(request.threads_per_core == 0
                   ? shape_.threads()
                   : std::min(shape_.threads(), request.threads_per_core)),
      most_threads_(world.ledger.cluster().largest().threads),
      usable_(CoreMask::range(0, shape_.cores())),
      memory_(shape_.memory()) {
    if (request.specialized_cores == kUnlimited) usable_ = usable_ - shape_.hardware().specialized;
    if (!request.whole_node)
        usable_ = usable_ - (shape_.hardware().gpu_only - restricted_in_reach());
    open_ = usable_;
    if (!moment.idle_cluster && world.context.reserved.contains(node)) {
        open_ = open_ - world.context.reserved.at(node);
    }
    meet_neighbours(world, moment, neighbours);
    count_units_left(moment);
}

// The GPUs that a want is for, whole or in parts; null if it is for something else.
const Pool* NodeChecker::gpus_of(const GresWant& want) const {
    const Pool* pool = shape_.find_pool(want.kind);
    if (pool == nullptr) return nullptr;
    return pool->is_gpu ? pool : shape_.find_pool(pool->parts_of);
}

CoreMask NodeChecker::restricted_in_reach() const {
    CoreMask cores;
    for (const GresWant& want : request_.gres) {
        const Pool* gpus = gpus_of(want);
        for (size_t unit = 0; gpus != nullptr && unit < gpus->units.size(); ++unit) {
            if (!matches(want, shape_.find_pool(want.kind)->units[unit])) continue;
            if (request_.cr_type == ConsumableResource::kSocket) return shape_.hardware().gpu_only;
            for (const uint32_t core : gpus->units[unit].restricted_cores) cores.set(core);
        }
    }
    return cores;
}

// Each GPU pays for its own number of restricted cores, among those of GPUs on the same sockets.
// Each part of a GPU pays for as many, anywhere.
Fault NodeChecker::check_restricted_cores(const Grant& grant) const {
    if (request_.whole_node || request_.cr_type == ConsumableResource::kSocket) return nullptr;
    for (size_t index = 0; index < request_.gres.size(); ++index) {
        const GresWant& want = request_.gres[index];
        const Pool* gpus = gpus_of(want);
        std::map<std::vector<bool>, int64_t> balances;
        for (size_t unit = 0; gpus != nullptr && unit < gpus->units.size(); ++unit) {
            const Unit& gpu = gpus->units[unit];
            if (!matches(want, gpu)) continue;
            std::vector<bool> sockets;
            for (uint32_t socket = 0; want.is_gpu && socket < shape_.sockets(); ++socket)
                sockets.push_back(is_near(gpu, socket));
            balances[sockets] +=
                static_cast<int64_t>(grant.units[index][unit] * gpu.restricted_cores.size()) -
                std::ranges::count_if(gpu.restricted_cores,
                                      [&](uint32_t core) { return grant.cores.test(core); });
        }
        if (std::ranges::any_of(balances, [](auto& balance) { return balance.second < 0; }))
            return "more restricted cores than the GPUs bring";
    }
    return nullptr;
}

void NodeChecker::meet_neighbours(const World& world, const Moment& moment,
                                  const Neighbours& neighbours) {
    std::vector<uint32_t> sharing(shape_.cores());
    std::vector<uint32_t> sharing_or_suspended(shape_.cores());
    const auto meet = [&](const Record& job, size_t index) {
        if (moment.of(job) == JobFate::kGone) return;
        memory_ = memory_ - job.allocation[index].memory;
        for (const GresHold& hold : job.allocation.gres(index)) {
            const Pool& pool = *shape_.find_pool(hold.kind);
            if (pool.consumable) add_hold(pool, hold, used_[hold.kind]);
        }
        if (job.suspended) return;

        const CoreMask cores =
            job.whole_node ? CoreMask::range(0, shape_.cores()) : job.allocation.cores(index);
        const auto count_in = [&](std::vector<uint32_t>& counts) {
            for_each_bit(cores.words(), [&](uint32_t core) { ++counts[core]; });
        };
        const Partition other = partition_named(world.ledger.cluster(), job.partition);
        const bool same = job.partition == request_.partition;
        if (same) count_in(sharing_or_suspended);
        if (moment.of(job) == JobFate::kSuspended) return;
        if (same) count_in(sharing);
        if (same) partition_cores_ = partition_cores_ | cores;
        if (policy_.gang && other.tier < partition_.tier &&
            other.preempt_mode == PreemptMode::kSuspend)
            return;

        if (job.oversubscribe == OverSubscribe::kExclusive ||
            request_.oversubscribe == OverSubscribe::kExclusive)
            barred_ = "node is claimed";
        const bool we_share = request_.oversubscribe == OverSubscribe::kYes;
        const bool they_share = job.oversubscribe == OverSubscribe::kYes;
        if (!same && we_share != they_share && (we_share ? partition_ : other).jobs_per_core > 1) {
            barred_ = "node serves partitions that do and do not oversubscribe";
        }
        const bool is_spared = !policy_.gang && other.tier < partition_.tier &&
                               partition_.jobs_per_core > 1 &&
                               other.preempt_mode != PreemptMode::kOff;
        const bool kept_apart =
            !same && policy_.preempt_by_partition && !is_spared &&
            (other.tier != partition_.tier || other.preempt_mode == PreemptMode::kOff);
        if (!we_share || !they_share || kept_apart) open_ = open_ - cores;
    };
    for (const auto& [job, index] : neighbours) meet(*job, index);
    for (uint32_t core = 0; core < shape_.cores(); ++core) {
        if (sharing[core] >= partition_.jobs_per_core ||
            sharing_or_suspended[core] > partition_.jobs_per_core) {
            open_.reset(core);
        }
    }
}

void NodeChecker::count_units_left(const Moment& moment) {
    const auto used = [&](GresKind kind, size_t unit) {
        return used_.contains(kind) && unit < used_.at(kind).size() ? used_.at(kind)[unit] : 0;
    };
    for (const GresWant& want : request_.gres) {
        auto& left = left_.emplace_back();
        const Pool* pool = shape_.find_pool(want.kind);
        for (size_t unit = 0; pool != nullptr && unit < pool->units.size(); ++unit) {
            bool open = matches(want, pool->units[unit]);
            open &= moment.idle_cluster || (pool->withheld >> unit & 1) == 0;
            open &= !pool->one_device_at_a_time || !used_.contains(want.kind) ||
                    used(want.kind, unit) > 0;
            for (const Pool& other : shape_.pools()) {
                const bool same_silicon =
                    other.parts_of == pool->kind || pool->parts_of == other.kind;
                open &= !same_silicon || used(other.kind, unit) == 0;
            }
            left.push_back(open ? sub_sat(pool->units[unit].amount, used(want.kind, unit)) : 0);
        }
    }
}

uint32_t NodeChecker::on_socket(const CoreMask& cores, uint32_t socket) const {
    return cores.count(socket * shape_.cores_per_socket(), shape_.cores_per_socket());
}

std::vector<uint32_t> NodeChecker::sockets_of(const CoreMask& cores) const {
    std::vector<uint32_t> sockets;
    for (uint32_t socket = 0; socket < shape_.sockets(); ++socket) {
        if (on_socket(cores, socket) > 0) sockets.push_back(socket);
    }
    return sockets;
}

Fault NodeChecker::check_cores(const Grant& grant) const {
    const uint32_t cores = grant.cores.count();
    if (cores == 0) return "no cores";
    if (grant.cores - open_ != CoreMask{}) return "a core is not available";
    if (request_.whole_node) {
        if (grant.cores != usable_) return "not the whole node";
        if (grant.cpus < cores * threads_) return "not all CPUs of a whole node";
        if (!used_.empty()) return "another job holds GRES of a whole node";
        if (cores * threads_ > request_.max_cpus) return "more CPUs than the job's maximum";
    }
    if (request_.cr_type == ConsumableResource::kCpu
            ? grant.cpus < cores || grant.cpus > cores * threads_
            : grant.cpus != cores * shape_.threads()) {
        return "the CPUs charged do not match the cores";
    }
    const CoreMask others = (partition_cores_ & usable_) - grant.cores;
    if (uint64_t{others.count()} * shape_.threads() + grant.cpus > partition_.max_cpus_per_node) {
        return "over MaxCPUsPerNode";
    }
    return nullptr;
}

Fault NodeChecker::check_sockets(const Grant& grant) const {
    uint32_t good_sockets = 0;
    for (uint32_t socket = 0; socket < shape_.sockets(); ++socket) {
        const uint32_t ours = on_socket(grant.cores, socket);
        const uint32_t open = on_socket(open_, socket);
        const bool whole_sockets =
            request_.cr_type == ConsumableResource::kSocket && !request_.whole_node;
        const bool good = open >= std::max(1U, request_.min_cores_per_socket) &&
                          (!whole_sockets || open == on_socket(usable_, socket));
        const uint32_t locked = on_socket((partition_cores_ & usable_) - open_, socket);
        const bool has_allowance =
            (locked + 1) * shape_.threads() <= partition_.max_cpus_per_socket;
        good_sockets += good && has_allowance ? 1 : 0;
        if (ours == 0) continue;
        if (!good && !request_.whole_node) return "a socket has too few available cores";
        if (whole_sockets && ours != open) return "part of a socket";
        const uint32_t held = on_socket((partition_cores_ & usable_) | grant.cores, socket);
        if (held * shape_.threads() > partition_.max_cpus_per_socket && !request_.whole_node)
            return "over MaxCPUsPerSocket";
    }
    return good_sockets < std::max(1U, request_.min_sockets) ? "too few sockets" : nullptr;
}

bool NodeChecker::has_devices_for(const std::vector<uint32_t>& sockets, const Grant& grant,
                                  size_t want) const {
    const uint64_t each = request_.gres[want].per_socket;
    std::vector<uint64_t> amounts = grant.units[want];
    if (request_.whole_node) {
        const auto& units = shape_.find_pool(request_.gres[want].kind)->units;
        uint32_t stocked = 0;
        for (uint32_t socket = 0; socket < shape_.sockets(); ++socket) {
            uint64_t near = 0;
            for (size_t unit = 0; unit < units.size(); ++unit)
                near += is_near(units[unit], socket) ? left_[want][unit] : 0;
            stocked += near >= each ? 1 : 0;
        }
        const uint32_t wanted = std::max(1U, request_.min_sockets);
        return stocked >= wanted && sum(amounts) == each * wanted;
    }
    if (sockets.size() < request_.min_sockets || sum(amounts) != each * sockets.size())
        return false;
    std::vector<uint32_t> demands;
    for (const uint32_t socket : sockets) demands.insert(demands.end(), each, socket);
    return match_devices(*shape_.find_pool(request_.gres[want].kind), amounts, demands, 0);
}

// They are the sockets of the job's cores. Without binding, any will do that are as many as it
// asks.
bool NodeChecker::has_devices_for_sockets(const Grant& grant) const {
    const auto serves = [&](const std::vector<uint32_t>& sockets) {
        for (size_t want = 0; want < request_.gres.size(); ++want) {
            if (request_.gres[want].per_socket != 0 && !has_devices_for(sockets, grant, want))
                return false;
        }
        return true;
    };
    if (serves(sockets_of(grant.cores))) return true;
    for (uint64_t set = 1; !request_.enforce_binding && set < bit(shape_.sockets()); ++set) {
        if (count_bits(set) != std::max(1U, request_.min_sockets)) continue;
        std::vector<uint32_t> sockets;
        for_each_bit(set, [&](uint32_t socket) { sockets.push_back(socket); });
        if (serves(sockets)) return true;
    }
    return false;
}

// A step distributes tasks evenly wherever a node has a CPU to spare.
bool NodeChecker::steps_follow(size_t index, uint64_t gpus) const {
    const GresWant& want = request_.gres[index];
    const uint64_t nodes = request_.max_nodes;
    if (request_.tasks_per_gpu == 0 || !want.is_gpu || !want.is_job_wide()) return true;
    if (request_.whole_node || request_.min_nodes != nodes ||
        request_.cr_type == ConsumableResource::kCpu)
        return true;
    if (request_.tasks_per_core != 0 || request_.tasks_per_socket != 0) return true;
    const bool fills_cores = request_.threads_per_core == 1 ||
                             request_.tasks_per_gpu * request_.cpus_per_task % most_threads_ == 0;
    if (request_.cr_type == ConsumableResource::kCore && fills_cores) return true;
    return gpus * nodes + nodes > want.per_job && gpus * nodes < want.per_job + nodes;
}

Fault NodeChecker::check_units(const Grant& grant, size_t index) const {
    const GresWant& want = request_.gres[index];
    const auto& amounts = grant.units[index];
    if (sum(amounts) == 0) return "a node has none of a GRES";
    const Pool& pool = *shape_.find_pool(want.kind);
    uint32_t devices = 0;
    for (size_t unit = 0; unit < amounts.size(); ++unit) {
        if (amounts[unit] == 0) continue;
        ++devices;
        if (amounts[unit] > left_[index][unit]) return "GRES is not available";
        if (pool.style != PoolStyle::kShared || want.per_task == 0) continue;
        if (amounts[unit] % want.per_task != 0) return "a task's parts span devices";
        if (request_.one_task_per_device && amounts[unit] > want.per_task) {
            return "tasks share a device";
        }
    }
    const bool must_span = std::ranges::all_of(
        pool.units, [&](const Unit& unit) { return unit.amount < want.per_node; });
    if (pool.style == PoolStyle::kShared && devices > 1 &&
        (!policy_.several_shared_devices || (pool.one_device_at_a_time && !must_span))) {
        return "parts of several devices";
    }
    if (want.per_node != 0 && sum(amounts) != want.per_node) return "wrong GRES count for a node";
    if (!steps_follow(index, sum(amounts))) return "a step would put tasks on too few GPUs";
    return nullptr;
}

bool NodeChecker::is_bound(size_t want) const {
    const auto& units = shape_.find_pool(request_.gres[want].kind)->units;
    return std::any_of(units.begin(), units.end(), [&](const Unit& unit) {
        return matches(request_.gres[want], unit) && !unit.sockets.empty() &&
               unit.sockets.size() < shape_.sockets();
    });
}

// Whether the node has a CPU beside each task's GPUs, for a job that ties the two together.
bool NodeChecker::has_room_beside(size_t index, uint64_t gpus) const {
    const GresWant& want = request_.gres[index];
    const bool is_tied =
        want.per_task != 0 || want.cpus_per_unit != 0 || request_.tasks_per_gpu != 0;
    const auto by_socket = [](const GresWant& each) { return each.per_socket != 0; };
    if (!want.is_gpu || !is_tied || request_.overcommit ||
        std::ranges::any_of(request_.gres, by_socket))
        return true;
    const auto& units = shape_.find_pool(want.kind)->units;
    uint64_t served = 0;
    for (uint32_t socket = 0; socket < shape_.sockets(); ++socket) {
        uint64_t near = 0;
        for (size_t unit = 0; unit < units.size(); ++unit)
            near += is_near(units[unit], socket) ? left_[index][unit] : 0;
        served += std::min(
            near, on_socket(open_, socket) * threads_ * std::max<uint64_t>(1, want.per_task));
    }
    return served >= gpus;
}

// Every device has one of the job's cores beside it, and every core one of its bound devices.
Fault NodeChecker::check_binding(const Grant& grant) const {
    if (!request_.enforce_binding || request_.whole_node) return nullptr;
    const auto sockets = sockets_of(grant.cores);
    std::set<uint32_t> served;
    bool any_bound = false;
    for (size_t want = 0; want < grant.units.size(); ++want) {
        const auto& units = shape_.find_pool(request_.gres[want].kind)->units;
        const bool bound = is_bound(want);
        any_bound |= bound;
        if (bound && !has_room_beside(want, sum(grant.units[want])))
            return "a task has no CPU beside its GPUs";
        if (request_.gres[want].per_socket != 0) served.insert(sockets.begin(), sockets.end());
        for (size_t unit = 0; bound && unit < units.size(); ++unit) {
            if (grant.units[want][unit] == 0) continue;
            bool accompanied = false;
            for (const uint32_t socket : sockets) {
                if (!is_near(units[unit], socket)) continue;
                served.insert(socket);
                accompanied = true;
            }
            if (!accompanied) return "a device has no core beside it";
        }
    }
    return any_bound && served.size() < sockets.size() ? "a core has no device beside it" : nullptr;
}

Mebibytes NodeChecker::memory_due(const Grant& grant) const {
    const MemoryBasis basis = request_.memory_basis;
    if (basis == MemoryBasis::kPerNode) return request_.memory;
    if (basis == MemoryBasis::kWholeNode) return shape_.memory();
    if (basis == MemoryBasis::kPerCpu) {
        return request_.memory * std::min(grant.cpus, grant.cores.count() * threads_);
    }
    Mebibytes due;
    for (size_t want = 0; basis == MemoryBasis::kPerGres && want < grant.units.size(); ++want) {
        const Mebibytes each = request_.gres[want].memory_per_unit;
        const Pool* pool = shape_.find_pool(request_.gres[want].kind);
        if (!request_.whole_node || pool == nullptr) {
            due = due + each * sum(grant.units[want]);
            continue;
        }
        // A whole node comes with all its devices.
        Mebibytes all;
        for (const Unit& unit : pool->units) all = all + each * unit.amount;
        due = std::max(due, all);
    }
    return due;
}

// Under a ceiling on tasks for each core, threads beyond those tasks' count for nothing.
uint64_t NodeChecker::task_threads() const {
    const uint64_t ceiling = uint64_t{request_.tasks_per_core} * request_.cpus_per_task;
    return ceiling == 0 ? threads_ : std::min<uint64_t>(threads_, ceiling);
}

uint64_t NodeChecker::task_width() const {
    const uint64_t each = request_.cpus_per_task;
    return request_.tasks_per_core == 1 ? divide_up(each, task_threads()) * task_threads() : each;
}

bool NodeChecker::has_gpus_beside_tasks(const Grant& grant, uint64_t tasks) const {
    std::vector<uint64_t> gpus(shape_.sockets());
    std::vector<uint64_t> gpu_cpus(shape_.sockets());
    for (size_t want = 0; want < grant.units.size(); ++want) {
        if (!request_.gres[want].is_gpu) continue;
        const auto& units = shape_.find_pool(request_.gres[want].kind)->units;
        for (size_t unit = 0; unit < units.size(); ++unit) {
            if (units[unit].sockets.size() != 1) return true;
            gpus[units[unit].sockets[0]] += grant.units[want][unit];
            gpu_cpus[units[unit].sockets[0]] +=
                grant.units[want][unit] * request_.gres[want].cpus_per_unit;
        }
    }
    if (request_.overcommit) tasks = 1;
    const uint64_t all = sum(gpus);
    const uint64_t cpu_threads =
        policy_.one_task_per_core || request_.counts_tasks() ? threads_ : task_threads();
    for (uint32_t socket = 0; all > 0 && socket < gpus.size(); ++socket) {
        if (gpus[socket] * tasks % all != 0) return false;
        const uint64_t here = gpus[socket] * tasks / all;
        const uint64_t cores = on_socket(grant.cores, socket);
        if (cores * task_threads() < here * task_width() || cores * cpu_threads < gpu_cpus[socket])
            return false;
        if (request_.tasks_per_socket != 0 && here > request_.tasks_per_socket) return false;
    }
    return true;
}

bool NodeChecker::has_cpus_for(const Grant& grant, uint64_t tasks) const {
    const uint64_t cores = grant.cores.count();
    const uint64_t each = request_.cpus_per_task;
    uint64_t gres_cpus = 0;
    for (size_t want = 0; want < grant.units.size(); ++want)
        gres_cpus += sum(grant.units[want]) * request_.gres[want].cpus_per_unit;
    const uint64_t asked =
        std::max({tasks * each, gres_cpus, uint64_t{request_.min_cpus_per_node}});
    if (std::min<uint64_t>(grant.cpus, cores * threads_) < asked) return false;
    const uint64_t threads = task_threads();
    const uint64_t width = task_width();
    if (cores * threads < tasks * width) return false;
    // Without a count of tasks, each CPU is one. That does not hold for --cpus-per-gpu under the
    // site's ceiling, nor for --mincpus beside GRES, unless only the site's ceiling applies.
    if (!request_.whole_node && !request_.counts_tasks()) {
        if (!policy_.one_task_per_core && cores * threads < gres_cpus) return false;
        const bool all_count =
            gres_cpus > 0 || !(request_.gres.empty() || policy_.one_task_per_core);
        if (!all_count && cores * threads < request_.min_cpus_per_node) return false;
    }
    if (request_.tasks_per_socket == 0) return true;
    uint64_t placed_cpus = 0;
    for (uint32_t socket = 0; socket < shape_.sockets(); ++socket) {
        placed_cpus +=
            std::min(request_.tasks_per_socket * width, on_socket(grant.cores, socket) * threads);
    }
    return placed_cpus >= tasks * width;
}

bool NodeChecker::runs(const Grant& grant, uint64_t tasks) const {
    uint64_t gpus = 0;
    for (size_t index = 0; index < grant.units.size(); ++index) {
        const GresWant& want = request_.gres[index];
        if (want.per_task != 0 && sum(grant.units[index]) != want.per_task * tasks) return false;
        if (want.is_gpu) gpus += sum(grant.units[index]);
    }
    if (request_.tasks_per_gpu != 0 && tasks != gpus * request_.tasks_per_gpu) return false;
    const uint64_t per_node = request_.tasks_per_node;
    if (per_node != 0 && (request_.tasks != 0 ? tasks > per_node : tasks != per_node)) return false;
    for (const auto& [node, listed] : request_.tasks_by_node) {
        if (node == node_ && tasks != listed) return false;
    }
    return has_cpus_for(grant, request_.overcommit ? 1 : tasks);
}

Fault NodeChecker::check(const Grant& grant, std::set<Tally>& tallies) const {
    if (barred_ != nullptr) return barred_;
    if (const Fault fault = check_cores(grant)) return fault;
    if (const Fault fault = check_sockets(grant)) return fault;
    Tally tally{};
    for (size_t want = 0, next = 1; want < request_.gres.size(); ++want) {
        if (const Fault fault = check_units(grant, want)) return fault;
        if (request_.gres[want].is_job_wide()) tally.at(next++) = sum(grant.units[want]);
    }
    if (!has_devices_for_sockets(grant)) return "wrong GRES for the sockets";
    if (const Fault fault = check_restricted_cores(grant)) return fault;
    if (const Fault fault = check_binding(grant)) return fault;
    if (grant.memory != memory_due(grant)) return "not the memory that was asked for";
    if (grant.memory > memory_) return "memory is not available";
    constexpr uint64_t kMostOvercommitted = 16;
    Fault fault = "no number of tasks fits";
    for (tally[0] = 1; tally[0] <= (request_.overcommit ? kMostOvercommitted : grant.cpus);
         ++tally[0]) {
        if (!runs(grant, tally[0])) continue;
        tallies.insert(tally);
        fault = nullptr;
    }
    return fault;
}

}  // namespace ledger::test
