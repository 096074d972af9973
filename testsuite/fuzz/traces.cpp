// A history of jobs in any of its formats, which is then replayed, and an openb node list.
#include "fuzz/target.h"
#include "replay/figures.h"
#include "replay/openb.h"

namespace ledger::fuzz {

void fuzz(std::string_view input) {
    using namespace replay;
    static const ClusterModel model(read_openb_nodes(TextFile::of(
        "nodes", "sn,cpu_milli,memory_mib,gpu,model\na,8000,9000,2,T4\nb,4000,900,0,\n")));
    try {
        const Workload workload(model, read_history(TextFile::of("jobs", input)), 1);
        if (workload.jobs().empty()) return;
        const Outcome outcome = simulate(workload, kRules[0], [](size_t) {});
        expect(outcome.waits.size() == workload.jobs().size(), "every job that fits is started");
        figures_over_time(outcome, model);
        return;
    } catch (const BadInput&) {  // NOLINT(bugprone-empty-catch): it may be a node list
    }
    try {
        ClusterModel(read_openb_nodes(TextFile::of("nodes", input))).cluster(true);
    } catch (const BadInput&) {
        return;
    }
}

}  // namespace ledger::fuzz
