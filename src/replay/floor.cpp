#include "replay/floor.h"

#include "core/place/assign.h"
#include "core/plan/forecast.h"

namespace ledger::replay {

Floor::Floor(const Workload& workload, const Rule& rule)
    : workload_(workload), rule_(rule), ledger_(workload.machine().cluster(rule.minimize_waste)) {}

JobId Floor::id_of(const Job& job) const {
    return static_cast<JobId>(&job - workload_.jobs().data());
}

Request Floor::request_of(const Job& job) const {
    Request request = workload_.request_of(job);
    if (rule_.least_loaded) request.order = NodeOrder::kLeastLoaded;
    return request;
}

void Floor::list_open_nodes() {
    if (listed_generation_ == ledger_.generation()) return;
    listed_generation_ = ledger_.generation();
    open_nodes_.clear();
    open_gpu_nodes_.clear();
    const Counters& counters = ledger_.counters();
    for (NodeIndex node = 0; node < ledger_.cluster().node_count(); ++node) {
        if (counters.idle_cores(node) == 0) continue;
        open_nodes_.push_back(node);
        if (counters.free_gpus[node] > 0) open_gpu_nodes_.push_back(node);
    }
}

bool Floor::might_fit(const Job& job, const NodeSet& nodes) {
    const Machine& machine = workload_.machine();
    if (busy_cpus_ + job.cpus > machine.cpus() || busy_gpus_ + job.gpus > machine.gpus()) {
        return false;
    }
    list_open_nodes();
    const Counters& counters = ledger_.counters();
    const int64_t threads = ledger_.cluster().largest().threads;
    const int64_t memory = machine.tracks_memory() ? std::min<int64_t>(job.memory, kUnlimited) : 0;
    int64_t count = 0;
    int64_t cpus = 0;
    int64_t most_cpus = 0;
    for (const NodeIndex node : job.gpus > 0 ? open_gpu_nodes_ : open_nodes_) {
        if (!nodes.test(node)) continue;
        const int64_t idle_cpus = counters.idle_cores(node) * threads;
        if (job.nodes == 1 &&
            (counters.free_gpus[node] < job.gpus || counters.free_memory[node] < memory)) {
            continue;
        }
        cpus += idle_cpus;
        most_cpus = std::max(most_cpus, idle_cpus);
        if (++count >= job.nodes && cpus >= job.cpus &&
            (job.nodes == 0 || most_cpus * job.nodes >= job.cpus)) {
            return true;
        }
    }
    return false;
}

bool Floor::start(const Job& job, const NodeSet& nodes, Seconds now) {
    const Machine& machine = workload_.machine();
    const Scope scope{ledger_, machine.topology(), machine, nodes, Time{now}};
    const Request request = request_of(job);
    Placer placer(scope, request);
    const auto placement = placer.place({});
    if (!placement) return false;
    Record record{.id = id_of(job),
                  .claim = request.claim,
                  .whole_node = request.whole_node,
                  .choosy = !job.gpu_type.empty() || !job.constraint.empty(),
                  .end = {now + expected_runtime(job)},
                  .allocation = assign(placer, *placement)};
    busy_cpus_ += record.allocation.total_cpus();
    busy_gpus_ += job.gpus;
    ledger_.add(std::move(record));
    return true;
}

void Floor::end(const Job& job) {
    busy_cpus_ -= ledger_.find(id_of(job))->allocation.total_cpus();
    busy_gpus_ -= job.gpus;
    ledger_.release(id_of(job));
}

Prospect Floor::prospect_of(const Job& job, Seconds now) const {
    const Machine& machine = workload_.machine();
    const Scope scope{ledger_, machine.topology(), machine, *job.allowed, Time{now}};
    const Request request = request_of(job);
    Placer placer(scope, request);
    Prospect prospect;
    if (const auto placement = forecast(placer, {.first = {now}})) {
        prospect.start = placement->view.time.seconds;
        for (const Seat& seat : placement->seats) prospect.nodes.push_back(seat.node);
    }
    return prospect;
}

}  // namespace ledger::replay
