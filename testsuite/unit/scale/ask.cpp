#include "unit/scale/ask.h"

#include "core/plan/assign.h"
#include "core/plan/will_run.h"
#include "unit/scale/options.h"

namespace ledger::test {
namespace {

std::optional<Placement> placement_in(Mode mode, Placer& placer) {
    if (mode == Mode::kWillRun) return will_run(placer, {});
    return placer.place(mode == Mode::kTestOnly ? View::idle_cluster() : View{});
}

// A listed count of nodes can exceed the job's total of a GRES. Each node then gets one.
Request as_owed_on(size_t node_count, Request request) {
    for (GresWant& want : request.gres) {
        if (request.node_counts.empty() || !want.is_job_wide() || want.per_job >= node_count)
            continue;
        want.per_job = 0;
        want.per_node = 1;
    }
    return request;
}

}  // namespace

Answer ask(const World& world, const Request& request, Mode mode) {
    const Scope scope = world.scope();
    Answer answer;
    std::vector<Request> variants = variants_of(request);
    // Without a list, the later variants give the job more GRES than it asked for.
    if (request.node_counts.empty()) variants.resize(1);
    const View widest = mode == Mode::kTestOnly ? View::idle_cluster() : View{};
    answer.starts = try_variants(scope, variants, widest, [&](Placer& placer) {
        const auto placement = placement_in(mode, placer);
        if (!placement || (mode == Mode::kWillRun && placement->view.time > world.now)) {
            answer.refusal = placement ? "planned for later" : name_of(placer.failure());
            return false;
        }
        const Allocation allocation = assign(placer, *placement);
        answer.fault = check(world, as_owed_on(allocation.size(), request), allocation,
                             {.time = widest.time, .idle_cluster = widest.ideal});
        return true;
    });
    return answer;
}

Toll ask_to_preempt(const Contest& contest) {
    const Scope scope = contest.world.scope();
    Placer placer(scope, contest.request);
    const auto preemption = preempt(placer, contest.candidates);
    if (!preemption) return {.fault = "no start (" + std::string(name_of(placer.failure())) + ")"};
    Toll toll{preemption->victims.size()};
    toll.is_cut_short = placer.budget().is_cut_short();
    Moment moment;
    for (const size_t index : preemption->victims) {
        const Victim& victim = contest.candidates[index];
        toll.weight += weight_of(contest, victim.jobs.front());
        toll.highest_rank = std::max(toll.highest_rank, victim.rank);
        for (const JobId id : victim.jobs) moment.preemptees[id] = victim.fate;
    }
    toll.fault =
        check(contest.world, contest.request, assign(placer, preemption->placement), moment);
    return toll;
}

}  // namespace ledger::test
