#include "slurm/site.h"

#include "slurm/read_record.h"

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
            if (is_count) untyped.amount = minus(untyped.amount, typed.total());
            untyped.devices &= ~typed.devices;
        }
        if (!is_count && untyped.devices == 0) untyped.amount = 0;
    }
    std::ranges::sort(holds, std::greater(), &GresHold::type);
}

}  // namespace

SlurmSite::SlurmSite(const compat::JobTest& test, const Distrust& distrust, const Ledger& ledger,
                     const Calendar* calendar)
    : test_(test),
      distrust_(distrust),
      ledger_(ledger),
      calendar_(calendar),
      excluded_(items_of<gres_state_t>(test.exclusions.gres_excluded)),
      included_(items_of<gres_state_t>(test.exclusions.gres_included)),
      involves_gres_(!excluded_.empty() || !included_.empty()),
      heeds_exemptions_(test.job->part_ptr != nullptr && compat::has_suspension_exemptions()) {}

uint64_t SlurmSite::precedence(NodeIndex index) const {
    const node_record_t* node = node_record_table_ptr[index];
    const uint64_t readiness = readiness_of(node);
    const uint64_t weight =
        test_.mode == SELECT_MODE_RUN_NOW
            ? node->sched_weight >> kPluginBits & kWeightAndMarks
            : node->weight | (readiness == 3 || IS_NODE_POWERING_UP(node) ? kMustBoot : 0);
    const auto& failed = distrust_.failed_this_job;
    uint64_t distrust = index < distrust_.by_node.size() ? distrust_.by_node[index] : 0;
    if (std::find(failed.begin(), failed.end(), index) != failed.end()) distrust += 4;
    return (distrust << 36 | weight) << 2 | readiness;
}

Time SlurmSite::promised_until(NodeIndex node, Time time) const {
    return calendar_ != nullptr ? calendar_->promised_until(node, time) : kAlways;
}

bool SlurmSite::withhold(NodeIndex node, const View& view, Vacancy& vacancy) const {
    bool any = involves_gres_ && withhold_gres(node, vacancy);
    if (heeds_exemptions_) any |= withhold_exempt_cores(node, view, vacancy);
    if (test_.exclusions.has_cores()) {
        const CoreMask reserved = reserved_cores(test_.exclusions, node, vacancy.shape->cores());
        vacancy.cores = vacancy.cores - reserved;
        any |= reserved != CoreMask{};
    }
    return any;
}

// Gang scheduling would suspend whichever job of a lower tier the new one overlaps.
bool SlurmSite::withhold_exempt_cores(NodeIndex node, const View& view, Vacancy& vacancy) const {
    bool any = false;
    for (const Tenant& tenant : ledger_.tenants(node)) {
        if (view.departure_of(tenant) == Departure::kGone) continue;
        const Record& record = tenant.record();
        const uint32_t tier = ledger_.cluster().partition(tenant.booking->partition).tier;
        if (tier >= test_.job->part_ptr->priority_tier) continue;
        job_record_t* job = find_job_record(static_cast<uint32_t>(record.id));
        if (job == nullptr || !compat::is_exempt_from_suspension(*job)) continue;
        vacancy.cores = record.whole_node ? CoreMask{}
                                          : vacancy.cores - record.allocation.cores(tenant.holding);
        any = true;
    }
    return any;
}

bool SlurmSite::withhold_gres(NodeIndex node, Vacancy& vacancy) const {
    if (vacancy.units.size() != vacancy.shape->unit_amounts().size()) return false;
    list_reserved(excluded_, node, holds_);
    for (const GresHold& hold : holds_) vacancy.reserve(hold);
    if (included_.empty()) return !holds_.empty();
    // slurmctld does not say what other reservations hold, so the job gets only what is in its own.
    list_reserved(included_, node, holds_);
    for (const Pool& pool : vacancy.shape->pools()) {
        const bool is_named = std::ranges::any_of(
            included_, [&](auto* gres) { return GresKind{gres->plugin_id} == pool.kind; });
        if (is_named || (compat::kReservationsConfineAllGres && pool.consumable))
            vacancy.keep_only(pool.kind, holds_);
    }
    return true;
}

}  // namespace ledger::ctld
