#include "core/explain/suggest.h"

namespace ledger {
namespace {

// The count that the user gave; any other follows from it.
template <typename Want>
auto& count_of(Want& want) {
    if (want.per_task != 0) return want.per_task;
    if (want.per_socket != 0) return want.per_socket;
    return want.per_node != 0 ? want.per_node : want.per_job;
}

// Lists each term that can be reduced, at its lowest possible value.
std::vector<Suggestion> possible_suggestions(const Request& request, const Cluster& cluster) {
    std::vector<Suggestion> found;
    const auto add_term = [&](Term term, uint64_t from, size_t want = 0) {
        const uint64_t least = term >= Term::kGresType ? 0 : 1;
        if (from > least) found.push_back({term, want, from, least});
    };
    const bool per_gres = request.memory_basis == MemoryBasis::kPerGres;
    const Partition* partition = cluster.find_partition(request.partition);
    add_term(Term::kNodes, request.min_nodes);
    add_term(Term::kTasks, request.tasks);
    add_term(Term::kTasksPerNode, request.tasks == 0 ? request.tasks_per_node : 0);
    for (size_t w = 0; w < request.gres.size(); ++w) {
        const GresWant& want = request.gres[w];
        add_term(Term::kGresCount, count_of(want), w);
        add_term(Term::kGresType, want.type != GresType::kAny ? 1 : 0, w);
        add_term(Term::kCpusPerGres, want.cpus_per_unit, w);
        add_term(Term::kMemoryPerGres, per_gres ? want.memory_per_unit.count : 0, w);
    }
    add_term(Term::kCpusPerTask, request.cpus_per_task);
    add_term(Term::kMemory, per_gres ? 0 : request.memory.count);
    add_term(Term::kBinding, request.enforce_binding ? 1 : 0);
    // A partition that is exclusive leaves its jobs no choice.
    const bool chose_nodes =
        request.whole_node && request.oversubscribe != OverSubscribe::kExclusive;
    add_term(Term::kExclusive, chose_nodes && partition != nullptr ? 1 : 0);
    add_term(Term::kContiguous, request.contiguous ? 1 : 0);
    add_term(Term::kSwitches, request.max_switches != 0 ? 1 : 0);
    add_term(Term::kRequiredNodes, request.required.count() != 0 ? 1 : 0);
    return found;
}

// slurmctld derives a node's minimum CPUs from the tasks, so that minimum shrinks with them.
void lower_task_size(Request& request, uint32_t& factor, uint32_t value) {
    const auto derived = [&] {
        return mul_sat(request.cpus_per_task, std::max(1U, request.tasks_per_node));
    };
    const bool follows = request.min_cpus_per_node <= derived();
    factor = value;
    if (follows)
        request.min_cpus_per_node = request.tasks > 1 && !request.overcommit ? derived() : 0;
}

void apply_suggestion(const Suggestion& suggestion, Request& request) {
    const uint64_t value = suggestion.to;
    if (value == suggestion.from) return;
    switch (suggestion.term) {
        case Term::kMemory:
            request.memory = {value};
            break;
        case Term::kMemoryPerGres:
            request.gres[suggestion.want].memory_per_unit = {value};
            break;
        case Term::kCpusPerTask:
            lower_task_size(request, request.cpus_per_task, value);
            break;
        case Term::kCpusPerGres:
            request.gres[suggestion.want].cpus_per_unit = value;
            break;
        case Term::kTasks:
            request.tasks = value;
            break;
        case Term::kTasksPerNode:
            lower_task_size(request, request.tasks_per_node, value);
            break;
        case Term::kGresCount:
            count_of(request.gres[suggestion.want]) = value;
            break;
        case Term::kNodes:
            request.min_nodes = request.wanted_nodes = request.max_nodes = value;
            request.min_tasks = 0;
            break;
        case Term::kGresType:
            request.gres[suggestion.want].type = GresType::kAny;
            break;
        case Term::kBinding:
            request.enforce_binding = false;
            break;
        case Term::kExclusive:
            request.whole_node = false;
            break;
        case Term::kContiguous:
            request.contiguous = false;
            break;
        case Term::kSwitches:
            request.max_switches = 0;
            break;
        case Term::kRequiredNodes:
            request.required = {};
            request.tasks_by_node.clear();
            break;
    }
}

bool fits(const Scope& scope, const Request& request, std::span<const Suggestion> suggestions) {
    const Request changed = with_suggestions(request, suggestions);
    return Placer(scope, changed).place(View{}).has_value();
}

// The job fits with `all` applied. This raises `one` of them as far as the job still fits.
void raise_while_fits(const Scope& scope, const Request& request, std::span<Suggestion> all,
                      Suggestion& one) {
    uint64_t good = one.to;
    for (uint64_t limit = one.from; good < limit;) {
        one.to = limit - (limit - good) / 2;
        if (fits(scope, request, all)) {
            good = one.to;
        } else {
            limit = one.to - 1;
        }
    }
    one.to = good;
}

double fraction_lost(const Suggestion& suggestion) {
    // Doing without a model or a layout counts as much as halving a quantity.
    if (suggestion.term >= Term::kGresType) return 0.5;
    return 1 - static_cast<double>(suggestion.to) / static_cast<double>(suggestion.from);
}

}  // namespace

Request with_suggestions(Request request, std::span<const Suggestion> suggestions) {
    for (const Suggestion& suggestion : suggestions) apply_suggestion(suggestion, request);
    return request;
}

std::vector<Suggestion> smallest_change(const Scope& scope, const Request& request) {
    std::vector<Suggestion> all = possible_suggestions(request, scope.ledger.cluster());
    std::optional<Suggestion> best;
    for (Suggestion one : all) {
        // Each node needs at least one task, and one device of a job-wide GRES.
        const bool total = one.term == Term::kTasks ||
                           (one.term == Term::kGresCount && request.gres[one.want].is_job_wide());
        if (total) one.to = std::min<uint64_t>(one.from, std::max(1U, request.min_nodes));
        if (!fits(scope, request, {&one, 1})) continue;
        raise_while_fits(scope, request, {&one, 1}, one);
        if (!best || fraction_lost(one) < fraction_lost(*best)) best = one;
    }
    if (best) return {*best};
    if (!fits(scope, request, all)) return {};
    // In reverse order, so that a task's memory and CPUs are restored before tasks and nodes are.
    for (size_t i = all.size(); i-- > 0;) raise_while_fits(scope, request, all, all[i]);
    std::erase_if(all, [](const Suggestion& one) { return one.to == one.from; });
    return all;
}

}  // namespace ledger
