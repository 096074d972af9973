#include "slurm/ctld/node_context.h"

#include "core/score/rank.h"
#include "slurm/ctld/read_record.h"

#pragma weak config_list

namespace ledger::ctld {
namespace {

// Before it starts a job, slurmctld puts the node's weight into sched_weight, above one byte for
// plugins and below its marks for nodes that must boot or lie outside a flexible reservation.
constexpr unsigned kPluginBits = 8;
constexpr uint64_t kWeightAndMarks = low_bits(36);
constexpr uint64_t kMustBoot = uint64_t{1} << 33;

uint64_t readiness_of(const node_record_t* node) {
    if (IS_NODE_POWERED_DOWN(node) || IS_NODE_POWERING_DOWN(node)) return 3;
    if (IS_NODE_POWERING_UP(node) || IS_NODE_REBOOT_REQUESTED(node) || IS_NODE_REBOOT_ISSUED(node))
        return 2;
    return IS_NODE_COMPLETING(node) ? 1 : 0;
}

CoreMask reserved_cores(const compat::Exclusions& exclusions, NodeIndex node, uint32_t count) {
    if (exclusions.cores_by_node != nullptr)
        return cores_in(exclusions.cores_by_node[node], 0, count);
    return cores_in(exclusions.cores_of_cluster, cr_get_coremap_offset(node), count);
}

// A reservation's GRES are indexed by the cluster's nodes. What it has of a type is counted again
// in its entry with no type.
void list_reserved(std::span<gres_state_t* const> reserved, NodeIndex node,
                   std::vector<GresHold>& holds) {
    holds.clear();
    for (const gres_state_t* gres : reserved) add_holds(*gres, static_cast<int>(node), holds);
    for (GresHold& untyped : holds) {
        if (untyped.type != GresType::kAny) continue;
        const bool is_count = untyped.devices == 0;
        for (const GresHold& typed : holds) {
            if (typed.kind != untyped.kind || typed.type == GresType::kAny) continue;
            if (is_count) untyped.amount = sub_sat(untyped.amount, typed.total());
            untyped.devices &= ~typed.devices;
        }
        if (!is_count && untyped.devices == 0) untyped.amount = 0;
    }
    std::ranges::sort(holds, std::greater(), &GresHold::type);
}

}  // namespace

SlurmNodeContext::SlurmNodeContext(const compat::JobTest& test, const NodeSuspicion& suspicion,
                                   const Ledger& ledger, const BackfillPlan* backfill_plan)
    : test_(test),
      suspicion_(suspicion),
      ledger_(ledger),
      backfill_plan_(backfill_plan),
      excluded_(items_of<gres_state_t>(test.exclusions.gres_excluded)),
      included_(items_of<gres_state_t>(test.exclusions.gres_included)),
      involves_gres_(!excluded_.empty() || !included_.empty()),
      heeds_exemptions_(test.job->part_ptr != nullptr && compat::has_suspension_exemptions()) {}

uint64_t SlurmNodeContext::precedence(NodeIndex index) const {
    const node_record_t* node = node_record_table_ptr[index];
    const uint64_t readiness = readiness_of(node);
    const uint64_t weight =
        test_.mode == SELECT_MODE_RUN_NOW
            ? node->sched_weight >> kPluginBits & kWeightAndMarks
            : node->weight | (readiness == 3 || IS_NODE_POWERING_UP(node) ? kMustBoot : 0);
    const auto& failed = suspicion_.failed_this_job;
    uint64_t suspicion = index < suspicion_.by_node.size() ? suspicion_.by_node[index] : 0;
    if (std::find(failed.begin(), failed.end(), index) != failed.end()) suspicion += 4;
    return Standing{suspicion, weight, readiness}.key();
}

// slurmctld keeps one record for each group of nodes that have the same weight and hardware.
uint64_t SlurmNodeContext::least_precedence() const {
    uint32_t weight = UINT32_MAX;
    for_each_in<config_record_t>(config_list, [&](const config_record_t& config) {
        weight = std::min(weight, config.weight);
    });
    return Standing{.weight = weight}.key();
}

Time SlurmNodeContext::planned_until(NodeIndex node, Time time) const {
    return backfill_plan_ != nullptr ? backfill_plan_->planned_until(node, time) : kAlways;
}

bool SlurmNodeContext::withhold(NodeIndex node, const View& view, AvailableResources& avail) const {
    bool any = involves_gres_ && withhold_gres(node, avail);
    if (heeds_exemptions_) any |= withhold_exempt_cores(node, view, avail);
    if (test_.exclusions.has_cores()) {
        const CoreMask reserved = reserved_cores(test_.exclusions, node, avail.shape->cores());
        avail.cores = avail.cores - reserved;
        any |= reserved != CoreMask{};
    }
    return any;
}

// Gang scheduling would suspend whichever job of a lower tier the new one overlaps.
bool SlurmNodeContext::withhold_exempt_cores(NodeIndex node, const View& view,
                                             AvailableResources& avail) const {
    bool any = false;
    for (const NodeJob& node_job : ledger_.node_jobs(node)) {
        if (view.fate_of(node_job) == JobFate::kGone) continue;
        const Record& record = node_job.record();
        const uint32_t tier = ledger_.cluster().partition(node_job.booking->partition).tier;
        if (tier >= test_.job->part_ptr->priority_tier) continue;
        job_record_t* job = find_job_record(static_cast<uint32_t>(record.id));
        if (job == nullptr || !compat::is_exempt_from_suspension(*job)) continue;
        avail.cores = record.whole_node ? CoreMask{}
                                        : avail.cores - record.allocation.cores(node_job.holding);
        any = true;
    }
    return any;
}

bool SlurmNodeContext::withhold_gres(NodeIndex node, AvailableResources& avail) const {
    if (avail.units.size() != avail.shape->unit_amounts().size()) return false;
    list_reserved(excluded_, node, holds_);
    for (const GresHold& hold : holds_) avail.reserve(hold);
    if (included_.empty()) return !holds_.empty();
    // slurmctld does not say what other reservations hold, so the job gets only what is in its own.
    list_reserved(included_, node, holds_);
    for (const Pool& pool : avail.shape->pools()) {
        const bool is_named = std::ranges::any_of(
            included_, [&](auto* gres) { return GresKind{gres->plugin_id} == pool.kind; });
        if (is_named || (compat::kReservationsConfineAllGres && pool.consumable))
            avail.keep_only(pool.kind, holds_);
    }
    return true;
}

}  // namespace ledger::ctld
