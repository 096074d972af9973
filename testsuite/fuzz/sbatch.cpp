// The options of `sledger try`, one to a line, and the placement of the job that they describe.
#include "core/place/assign.h"
#include "core/plan/forecast.h"
#include "fuzz/target.h"
#include "sledger/sbatch_options.h"
#include "snapshot/codec.h"
#include "snapshot/words.h"

namespace ledger::fuzz {
namespace {

std::vector<std::string> lines_of(std::string_view text) {
    std::vector<std::string> lines;
    while (!text.empty()) {
        lines.emplace_back(text.substr(0, text.find('\n')));
        text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
    }
    return lines;
}

}  // namespace

void fuzz(std::string_view input) {
    static const snapshot::Scene scene(
        snapshot::decode(store::read_file(SNAPSHOT_SAMPLE, snapshot::kFormat).payload));
    std::vector<snapshot::Waiting> jobs;
    try {
        jobs = sledger::imagine_job(scene, lines_of(input));
    } catch (const sledger::Misuse&) {
        return;
    }
    for (const snapshot::Waiting& job : jobs) {
        const snapshot::Verdict verdict = scene.judge(job);
        one_line(reasons_of(scene.snapshot(), job.request, verdict));
        const Scope scope = scene.scope(job.nodes);
        Placer placer(scope, job.request);
        const auto placement = placer.place(View{});
        expect(placement.has_value() == verdict.diagnosis.fits_now, "why and try agree");
        if (placement) expect(assign(placer, *placement).size() > 0, "a placement has nodes");
        expect(forecast(placer, {}) || !placement, "what fits now has a forecast");
    }
}

}  // namespace ledger::fuzz
