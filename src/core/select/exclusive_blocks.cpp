#include "core/select/exclusive_blocks.h"

namespace ledger {

ExclusiveBlocks::ExclusiveBlocks(const Scope& scope, const Request& request, const View& view)
    : topology_(&scope.topology) {
    if (view.ideal || !strategy_of(scope.topology).has_exclusive_domains()) return;
    if (!request.whole_block && scope.ledger.whole_block_jobs() == 0) return;
    const View untimed{.preemptees = view.preemptees};
    for (const Domain& block : scope.topology.domains()) {
        if (block.level > 0) break;
        Time& free_from = free_from_.emplace_back(kAlways);
        for (const NodeIndex node : block.nodes) {
            for (const NodeJob& node_job : scope.ledger.node_jobs(node)) {
                const Record& record = node_job.record();
                if ((request.whole_block || record.whole_block) && !record.suspended &&
                    untimed.fate_of(node_job) == JobFate::kStays) {
                    free_from = std::max(free_from, node_job.end);
                }
            }
        }
    }
}

}  // namespace ledger
