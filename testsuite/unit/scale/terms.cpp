#include "unit/scale/terms.h"

#include "unit/scale/site.h"

namespace ledger::test {
namespace {

GresWant gpus_of_any_model(Dice& dice) {
    const GresType type = dice.one_in(2) ? kOld : kNew;
    return {.kind = kGpu, .type = dice.one_in(4) ? type : GresType::kAny, .is_gpu = true};
}

void draw_several_gres(Dice& dice, Terms& terms) {
    std::vector<GresWant>& wants = terms.request.gres;
    const bool two_models = dice.one_in(2);
    if (two_models) wants = {{kGpu, kOld, true}, {kGpu, kNew, true}};
    if (!two_models) wants = {gpus_of_any_model(dice)};
    if (!two_models || dice.one_in(3)) wants.push_back({kNic});
    terms.kind.emplace_back("several-gres");
}

void draw_gres(Dice& dice, Terms& terms) {
    const uint32_t style = dice.between(0, 11);
    if (style < 2) return terms.kind.push_back("no-gres");
    if (style < 4) return draw_several_gres(dice, terms);
    GresWant& want = terms.request.gres.emplace_back(gpus_of_any_model(dice));
    if (style == 4) {
        want.per_node = dice.one_of({1, 2, 4, 8});
        terms.kind.emplace_back("gpus-per-node");
    } else if (style == 5) {
        want.per_task = dice.one_of({1, 1, 2});
        terms.kind.emplace_back("gpus-per-task");
    } else if (style < 8) {
        want.per_socket = dice.one_of({1, 1, 2, 4});
        terms.request.min_sockets = dice.between(1, 2);
        terms.kind.emplace_back("gpus-per-socket");
    } else {
        terms.kind.emplace_back("gpus");
    }
}

void draw_tasks(Dice& dice, Terms& terms) {
    Request& request = terms.request;
    terms.has_task_total =
        std::ranges::any_of(request.gres, &GresWant::per_task) || !dice.one_in(4);
    if (terms.has_task_total) {
        terms.kind.emplace_back("ntasks");
    } else if (dice.one_in(2)) {
        request.tasks_per_node = dice.one_of({1, 2, 4, 8});
        terms.kind.emplace_back("ntasks-per-node");
    }
    if (terms.has_task_total && dice.one_in(4)) {
        request.tasks_per_socket = dice.one_of({1, 2, 2, 4});
        terms.kind.emplace_back("ntasks-per-socket");
    }
}

void draw_cpus(Dice& dice, Terms& terms) {
    Request& request = terms.request;
    if (request.wants_gpus() && dice.one_in(5)) {
        const uint32_t each = dice.one_of({1, 3, 4, 8, 14});
        for (GresWant& want : request.gres) want.cpus_per_unit = want.is_gpu ? each : 0;
        terms.kind.emplace_back("cpus-per-gpu");
    } else {
        request.cpus_per_task = dice.one_of({1, 1, 2, 3, 4, 7, 8, 12, 16, 28, 32, 48});
    }
    if (dice.one_in(6)) request.cr_type = ConsumableResource::kCpu;
    if (dice.one_in(5)) {
        request.threads_per_core = 1;
        request.tasks_per_core = dice.between(0, 1);
        terms.kind.emplace_back("nomultithread");
    }
}

void draw_memory(Dice& dice, Terms& terms) {
    Request& request = terms.request;
    const uint32_t style = dice.between(0, request.whole_node ? 2 : 4);
    if (style == 2) {
        request.memory_basis = MemoryBasis::kPerNode;
        request.memory = gibibytes(dice.of_any_size(4, 256));
    } else if (style == 3) {
        request.memory_basis = MemoryBasis::kPerCpu;
        request.memory = gibibytes(dice.between(1, 8));
        terms.kind.emplace_back("mem-per-cpu");
    } else if (style == 4 && request.wants_gpus()) {
        request.memory_basis = MemoryBasis::kPerGres;
        const Mebibytes each = gibibytes(dice.of_any_size(8, 128));
        for (GresWant& want : request.gres) want.memory_per_unit = want.is_gpu ? each : Mebibytes{};
        terms.kind.emplace_back("mem-per-gpu");
    }
}

}  // namespace

Terms random_terms(Dice& dice) {
    Terms terms;
    Request& request = terms.request;
    draw_gres(dice, terms);
    draw_tasks(dice, terms);
    draw_cpus(dice, terms);
    if (!request.gres.empty() && dice.one_in(2)) {
        request.enforce_binding = true;
        terms.kind.emplace_back("binding");
    } else if (request.min_sockets == 0 && dice.one_in(6)) {
        request.whole_node = true;
        request.oversubscribe = OverSubscribe::kExclusive;
        terms.kind.emplace_back("exclusive");
    }
    draw_memory(dice, terms);
    return terms;
}

}  // namespace ledger::test
