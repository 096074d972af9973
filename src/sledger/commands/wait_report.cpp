#include "sledger/commands/wait_report.h"

#include <ctime>

#include "conf/hostlist.h"
#include "core/explain/suggest.h"
#include "core/plan/assign.h"
#include "core/plan/will_run.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

using snapshot::counted;
using snapshot::Snapshot;
using std::to_string;

template <typename Id>
std::string name_in(const std::map<Id, std::string>& names, Id id) {
    const auto found = names.find(id);
    return found == names.end() ? "" : found->second;
}

std::string gres_option(const Snapshot& snapshot, const GresWant& want) {
    const std::string type = name_in(snapshot.type_names, want.type);
    const std::string kind = name_in(snapshot.gres_names, want.kind) + ':';
    const auto spelled = [&](const std::string& gpu, const std::string& other, uint64_t count) {
        return (want.is_gpu ? gpu : other) + (type.empty() ? "" : type + ':') + to_string(count);
    };
    if (want.per_task != 0)
        return spelled("--gpus-per-task=", "--tres-per-task=gres/" + kind, want.per_task);
    if (want.per_socket != 0) return spelled("--gpus-per-socket=", kind, want.per_socket);
    if (want.per_node != 0) return spelled("--gres=" + kind, "--gres=" + kind, want.per_node);
    return spelled("--gpus=", kind, want.per_job);
}

// The option that sets a term, or nothing if the request does without it.
std::string option_for(const Snapshot& snapshot, const Request& request, const Suggestion& term) {
    const auto size = [](Mebibytes memory) { return to_string(memory.count) + 'M'; };
    switch (term.term) {
        case Term::kMemory:
            return (request.memory_basis == MemoryBasis::kPerCpu ? "--mem-per-cpu=" : "--mem=") +
                   size(request.memory);
        case Term::kMemoryPerGres:
            return "--mem-per-gpu=" + size(request.gres[term.want].memory_per_unit);
        case Term::kCpusPerTask:
            return "--cpus-per-task=" + to_string(request.cpus_per_task);
        case Term::kCpusPerGres:
            return "--cpus-per-gpu=" + to_string(request.gres[term.want].cpus_per_unit);
        case Term::kTasks:
            return "--ntasks=" + to_string(request.tasks);
        case Term::kTasksPerNode:
            return "--ntasks-per-node=" + to_string(request.tasks_per_node);
        case Term::kGresCount:
        case Term::kGresType:
            return gres_option(snapshot, request.gres[term.want]);
        case Term::kNodes:
            return "--nodes=" + to_string(request.min_nodes);
        case Term::kBinding:
            return request.enforce_binding ? "--gres-flags=enforce-binding" : "";
        case Term::kExclusive:
            return request.whole_node ? "--exclusive" : "";
        case Term::kContiguous:
            return request.contiguous ? "--contiguous" : "";
        case Term::kSwitches:
            return request.max_switches != 0 ? "--switches" : "";
        case Term::kRequiredNodes:
            return request.required.count() != 0 ? "--nodelist" : "";
    }
    return {};
}

std::string gap_noun(const Snapshot& snapshot, const Request& request, const Gap& gap) {
    if (gap.resource == Gap::Of::kGres) return gres_noun(snapshot, request.gres[gap.want]);
    return gap.resource == Gap::Of::kCpus ? "CPU" : "MiB";
}

std::string miss_text(const LoadedSnapshot& loaded, const Request& request, const NearMiss& miss) {
    std::string text;
    for (const Gap& gap : miss.gaps) {
        const bool memory = gap.resource == Gap::Of::kMemory;
        text += (text.empty() ? "" : " and ") + to_string(gap.free) + " of the " +
                (memory ? to_string(gap.needed) + " MiB"
                        : counted(gap.needed, gap_noun(loaded.snapshot(), request, gap)));
    }
    const std::string& name = loaded.name_of(miss.node);
    if (!text.empty()) return name + " has " + text + " that the job needs on a node.";
    return name + " has enough free, but " +
           (miss.refusal == Refusal::kNotIdle || miss.refusal == Refusal::kNodeClaimed
                ? "is in use."
                : "not where the job can use it.");
}

Json miss_json(const LoadedSnapshot& loaded, const Request& request, const NearMiss& miss) {
    std::vector<Json> gaps;
    for (const Gap& gap : miss.gaps) {
        const std::string resource =
            gap.resource == Gap::Of::kGres
                ? "gres/" + name_in(loaded.snapshot().gres_names, request.gres[gap.want].kind)
                : (gap.resource == Gap::Of::kCpus ? "cpus" : "memory_mib");
        gaps.push_back({{"resource", resource}, {"free", gap.free}, {"needed", gap.needed}});
    }
    return {
        {"node", loaded.name_of(miss.node)}, {"reason", name_of(miss.refusal)}, {"lacks", gaps}};
}

std::vector<uint32_t> gpus_held(const LoadedSnapshot& loaded, const Allocation& allocation,
                                size_t index) {
    std::vector<uint32_t> devices;
    for (const GresHold& hold : allocation.gres(index)) {
        const Pool* pool =
            loaded.ledger().cluster().shape(allocation[index].node).find_pool(hold.kind);
        if (pool == nullptr || !pool->is_gpu) continue;
        for_each_bit(hold.devices, [&](uint32_t device) { devices.push_back(device); });
    }
    std::sort(devices.begin(), devices.end());
    return devices;
}

std::string abridged(std::string list) {
    constexpr size_t kWidest = 40;
    return list.size() <= kWidest ? std::move(list) : list.substr(0, kWidest - 3) + "...";
}

}  // namespace

WaitReport::WaitReport(const LoadedSnapshot& loaded, snapshot::PendingJob job)
    : loaded_(loaded),
      job_(loaded.resolve(std::move(job))),
      verdict_(loaded.judge(job_)),
      reasons_(reasons_of(loaded.snapshot(), job_.request, verdict_)) {
    const Scope scope = loaded.scope(job_.nodes);
    look_ahead(scope);
    if (!fits_now()) advise(scope);
}

void WaitReport::look_ahead(const Scope& scope) {
    Placer placer(scope, job_.request);
    auto placement = placer.place(View{});
    // An anonymous snapshot has no end times, so it allows no will-run test.
    if (!placement && !loaded_.snapshot().anonymous) placement = will_run(placer, {});
    if (!placement) fits_when_idle_ = placer.place(View::idle_cluster()).has_value();
    job_.is_cut_short |= placer.budget().is_cut_short();
    if (!placement) return;
    start_ = std::max(scope.now, placement->view.time);
    allocation_ = assign(placer, *placement);
}

void WaitReport::advise(const Scope& scope) {
    const std::vector<Suggestion> change = smallest_change(scope, job_.request);
    const Request smaller = with_suggestions(job_.request, change);
    for (const Suggestion& term : change) {
        Advice advice{option_for(loaded_.snapshot(), smaller, term),
                      option_for(loaded_.snapshot(), job_.request, term)};
        // The count and the model of a GRES are one option.
        if (advice_.empty() || advice_.back().instead_of != advice.instead_of) {
            advice_.push_back(std::move(advice));
        }
    }
}

void WaitReport::print_allocation() const {
    constexpr size_t kMostRows = 20;
    std::vector<Row> rows{{"  NODE", "CPUS", "MEMORY", "GPUS"}};
    for (size_t i = 0; i < std::min(allocation_.size(), kMostRows); ++i) {
        const std::string gpus = conf::compress_numbers(gpus_held(loaded_, allocation_, i));
        rows.push_back({"  " + loaded_.name_of(allocation_[i].node), to_string(allocation_[i].cpus),
                        memory_text(allocation_[i].memory), gpus.empty() ? "-" : "index " + gpus});
    }
    print_table(rows);
    if (allocation_.size() > kMostRows) {
        print_line("  and " + counted(allocation_.size() - kMostRows, "more node"));
    }
}

std::string WaitReport::start_text() const {
    if (!fits_when_idle_)
        return "never on the nodes that are open to it now, even if they were idle.";
    if (!start_) return "unknown, since the other jobs' time limits are not known here.";
    std::vector<NodeIndex> nodes;
    for (const Holding& holding : allocation_.holdings()) nodes.push_back(holding.node);
    const int64_t wait = std::max<int64_t>(0, start_->seconds - std::time(nullptr));
    return time_text(start_->seconds) + " (in " + duration_text(wait) + ") on " +
           abridged(host_list(loaded_, nodes)) + ", if jobs run to their limits.";
}

std::string WaitReport::advice_text() const {
    std::string text;
    for (const auto& [option, instead_of] : advice_) {
        text += (text.empty() ? "" : ", and ") +
                (option.empty() ? "leave out " : option + " instead of ") + instead_of;
    }
    return text.empty() ? "no smaller request fits either." : text + '.';
}

void WaitReport::print_obstacles() const {
    size_t nodes = 0;
    std::vector<Row> rows;
    for (const snapshot::Reason& reason : reasons_) {
        rows.push_back({"  " + reason.text, abridged(host_list(loaded_, reason.nodes))});
        nodes += reason.nodes.size();
    }
    print_line("Of " + counted(nodes, "node") + " in partition " + job_.request.partition + ':');
    print_table(rows);
    if (verdict_.diagnosis.failure == ledger::PlacementFailure::kContradictory) {
        print_line("  No number of nodes meets all of the job's options at once.");
    }
    rows.clear();
    if (const auto& nearest = verdict_.diagnosis.nearest) {
        rows.push_back({"Nearest miss:", miss_text(loaded_, job_.request, *nearest)});
    }
    rows.push_back({"Earliest start:", start_text()});
    rows.push_back({"To fit now:", advice_text()});
    print_table(rows);
}

Json WaitReport::json() const {
    std::vector<Json> reasons;
    for (const snapshot::Reason& reason : reasons_) {
        reasons.push_back({{"reason", reason.code},
                           {"permanent", reason.permanent},
                           {"count", reason.nodes.size()},
                           {"nodes", host_list(loaded_, reason.nodes)},
                           {"text", reason.text}});
    }
    std::vector<Json> allocation;
    for (size_t i = 0; i < allocation_.size(); ++i) {
        allocation.push_back({{"node", loaded_.name_of(allocation_[i].node)},
                              {"cpus", allocation_[i].cpus},
                              {"memory_mib", allocation_[i].memory.count},
                              {"gpus", gpus_held(loaded_, allocation_, i)}});
    }
    std::vector<Json> change;
    for (const auto& [option, instead_of] : advice_) {
        change.push_back(
            {{"option", option.empty() ? Json() : Json(option)}, {"instead_of", instead_of}});
    }
    const auto& nearest = verdict_.diagnosis.nearest;
    return {{"partition", job_.request.partition},
            {"fits_now", fits_now()},
            {"fits_when_idle", fits_when_idle_},
            {"cut_short", is_cut_short()},
            {"reasons", reasons},
            {"nearest_miss",
             nearest && !fits_now() ? miss_json(loaded_, job_.request, *nearest) : Json()},
            {"earliest_start", start_ ? Json(start_->seconds) : Json()},
            {"allocation", allocation},
            {"smallest_change", change}};
}

}  // namespace ledger::sledger
