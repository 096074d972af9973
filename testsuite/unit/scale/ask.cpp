#include "unit/scale/ask.h"

#include "core/plan/assign.h"
#include "core/plan/will_run.h"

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
    answer.starts = try_variants(scope, variants, [&](Placer& placer) {
        const auto placement = placement_in(mode, placer);
        if (!placement || (mode == Mode::kWillRun && placement->view.time > world.now)) {
            answer.refusal = placement ? "planned for later" : name_of(placer.failure());
            return false;
        }
        const Allocation allocation = assign(placer, *placement);
        answer.fault = check(world, as_owed_on(allocation.size(), request), allocation,
                             {.idle_cluster = mode == Mode::kTestOnly});
        return true;
    });
    return answer;
}

}  // namespace ledger::test
