#include "replay/workload.h"

#include <cmath>
#include <tuple>

#include "conf/text.h"
#include "core/plan/place.h"
#include "request/constraint.h"

namespace ledger::replay {
namespace {

uint32_t narrow(int64_t count) { return std::min<int64_t>(count, kUnlimited - 1); }

}  // namespace

Workload::Workload(const ClusterModel& model, History history, double speed)
    : model_(model), notes_(std::move(history.notes)) {
    const Ledger idle(model.cluster(false));
    std::map<std::tuple<const NodeSet*, int64_t, int64_t, int64_t, int64_t, std::string>, bool>
        fits;
    size_t too_large = 0;
    size_t first_too_large = 0;
    for (PastJob& past : history.jobs) {
        const size_t index = partition_of(past);
        Job job{std::move(past), index};
        job.allowed = &nodes_for(job);
        const auto [known, is_new] = fits.try_emplace(
            {job.allowed, job.nodes, job.cpus, job.memory, job.gpus, job.gpu_type});
        if (is_new) known->second = could_run(idle, job);
        if (known->second) {
            jobs_.push_back(std::move(job));
        } else if (too_large++ == 0) {
            first_too_large = job.line;
        }
    }
    if (too_large > 0) {
        notes_["left out, as even the idle cluster cannot run them; the first is on line " +
               std::to_string(first_too_large)] = too_large;
    }
    const Seconds first = jobs_.empty() ? 0 : jobs_.front().submit;
    for (Job& job : jobs_)
        job.submit = std::llround(static_cast<double>(job.submit - first) / speed);
}

size_t Workload::partition_of(const PastJob& job) {
    if (job.partition.empty()) return model_.default_partition();
    const std::string_view name =
        std::string_view(job.partition).substr(0, job.partition.find(','));
    std::optional<size_t> found;
    for (size_t index = 0; index < model_.partitions().size(); ++index) {
        if (model_.partitions()[index].name == name) return index;
        if (conf::same_word(model_.partitions()[index].name, name)) found = index;
    }
    if (found) return *found;
    ++notes_["moved to the default partition, as theirs does not exist"];
    return model_.default_partition();
}

const NodeSet& Workload::nodes_for(const Job& job) {
    const NodeSet& of_partition = model_.partitions()[job.partition_index].nodes;
    if (job.constraint.empty()) return of_partition;
    const auto [known, is_new] = node_sets_.try_emplace({job.partition_index, job.constraint});
    std::optional<NodeSet>& nodes = known->second;
    if (const auto constraint =
            is_new ? request::Constraint::parse(job.constraint) : std::nullopt) {
        NodeSet& meeting = nodes.emplace(model_.node_count());
        of_partition.for_each([&](NodeIndex node) {
            if (constraint->is_met_by(model_.features(node))) meeting.set(node);
        });
    }
    if (nodes) return *nodes;
    ++notes_["replayed without their constraint, which is more than a list with & or |"];
    return of_partition;
}

bool Workload::could_run(const Ledger& idle, const Job& job) const {
    const Scope scope{idle, model_.topology(), model_, *job.allowed, Time{0}};
    const Request request = request_of(job);
    return Placer(scope, request).place({}).has_value();
}

Request Workload::request_of(const Job& job) const {
    request::JobOptions options{
        .tasks_given = true, .cpus_per_task_given = true, .memory_given = true};
    Request& request = options.given;
    if (job.nodes > 0) {
        request.min_nodes = request.max_nodes = request.wanted_nodes = narrow(job.nodes);
    }
    request.tasks = job.nodes == 1 ? 1 : narrow(job.cpus);
    request.cpus_per_task = job.nodes == 1 ? narrow(job.cpus) : 1;
    if (job.memory > 0) {
        request.memory_basis = job.nodes == 1 ? MemoryBasis::kPerNode : MemoryBasis::kPerCpu;
        request.memory.count =
            job.nodes == 1 ? job.memory : std::max<int64_t>(1, job.memory / job.cpus);
    }
    if (job.gpus > 0) {
        GresWant want{.kind = kGpu, .type = model_.gpu_type(job.gpu_type), .is_gpu = true};
        if (job.nodes > 0 && job.gpus % job.nodes == 0) {
            want.per_node = job.gpus / job.nodes;
        } else {
            want.per_job = job.gpus;
        }
        request.gres.push_back(want);
    }
    return request::resolve(std::move(options), model_.partitions()[job.partition_index].settings);
}

}  // namespace ledger::replay
