#include "core/plan/displaced.h"

#include <set>
#include <tuple>

namespace ledger {
namespace {

constexpr uint64_t kCostOfCpu = 1 << 10;

// How much of a unit a job keeps from others. A device is whole or in parts, never both, so a job
// that holds it in the other way keeps all of it.
uint64_t held_by(const DisplacedJobs::Job& job, const Shape& shape, const Pool& pool,
                 uint32_t unit) {
    uint64_t held = 0;
    for (const GresHold& hold : job.gres) {
        const bool named = hold.devices != 0 && pool.style != PoolStyle::kCounted;
        if (named && (hold.devices & bit(unit)) == 0) continue;
        if (hold.kind == pool.kind) {
            const bool same_type =
                hold.type == GresType::kAny || hold.type == pool.units[unit].type;
            if (named || same_type) held += named ? hold.amount : hold.total();
            continue;
        }
        const Pool* other = shape.find_pool(hold.kind);
        if (pool.parts_of == hold.kind || (other != nullptr && other->parts_of == pool.kind))
            held += pool.units[unit].amount;
    }
    return held;
}

}  // namespace

std::span<const DisplacedJobs::Job> DisplacedJobs::on(const NodeAssignment& assignment) {
    list_jobs(assignment.node);
    if (jobs_.empty()) return {};
    evaluator_.read(assignment.node, node_);
    NodeFit& fit = node_.fit;
    // A coupled demand's capacity is only a bound, which the node cannot reach even without them.
    if (fit.check(assignment.quota) != Refusal::kNone) {
        std::ranges::sort(jobs_, std::greater(), [](const Job& job) {
            return std::tuple(!job.gres.empty(), job.cores, job.slot);
        });
        return jobs_;
    }
    const Request& request = evaluator_.request();
    for (size_t w = 0; w < request.gres.size() && !request.whole_node; ++w)
        free_gres(request.gres[w], units_of(request, w, assignment.quota, fit.gres_sockets()));
    free_cores_and_memory(fit.footprint());
    return std::span(jobs_).first(displaced_);
}

uint64_t DisplacedJobs::cost_of_block(NodeIndex node) {
    const Topology& topology = evaluator_.scope().topology;
    const uint32_t block = topology.domain_at(0, node);
    if (!strategy_of(topology).has_exclusive_domains() || block == Topology::kNoDomain) return 0;
    const auto [entry, is_new] = block_costs_.try_emplace(block);
    if (!is_new) return entry->second;
    std::set<Slot> counted;
    for (const NodeIndex member : topology.domains()[block].nodes) {
        list_jobs(member);
        for (const Job& job : jobs_)
            entry->second += counted.insert(job.slot).second ? job.cost : 0;
    }
    return entry->second;
}

void DisplacedJobs::list_jobs(NodeIndex node) {
    jobs_.clear();
    displaced_ = 0;
    const View& view = evaluator_.view();
    for (const NodeJob& node_job : evaluator_.scope().ledger.node_jobs(node)) {
        const JobFate fate = view.fate_of(node_job);
        if (node_job.end <= view.time || fate == JobFate::kStays) continue;
        // Preempting a multi-node job may free several nodes for us, so they share its cost.
        const Allocation& allocation = node_job.record().allocation;
        const uint64_t shared_by =
            std::min<uint64_t>(allocation.size(), evaluator_.demand().wanted_nodes);
        const uint64_t cpus = uint64_t{allocation[node_job.holding].cpus} * allocation.size();
        const bool gone = fate == JobFate::kGone;
        uint64_t cost = costs_.of(node_job.slot);
        if (!are_costs_by_node_) cost = (cost + cpus * kCostOfCpu) / shared_by;
        jobs_.push_back({cost, node_job.booking, node_job.slot, fate, node_job.cores,
                         gone ? node_job.memory().count : 0,
                         gone ? allocation.gres(node_job.holding) : std::span<const GresHold>(),
                         node_job.booking->partition == partition_});
    }
}

void DisplacedJobs::free_gres(const GresWant& want, uint64_t needed) {
    const AvailableResources& avail = node_.avail;
    const Pool* pool = avail.shape->find_pool(want.kind);
    if (pool == nullptr || !pool->consumable) return;
    const bool several = evaluator_.scope().ledger.cluster().policy().several_shared_devices;
    Wanted wanted{*pool, 0, needed, pool->style == PoolStyle::kShared && !several};
    for (uint32_t unit = 0; unit < pool->units.size(); ++unit) {
        const bool matches = want.type == GresType::kAny || want.type == pool->units[unit].type;
        if (matches && avail.units[avail.shape->first_unit(*pool) + unit] > 0)
            wanted.units |= bit(unit);
    }
    while (free_cheapest_unit(wanted)) {
    }
}

uint64_t DisplacedJobs::available(const Wanted& wanted, const Amounts& held) const {
    const AvailableResources& avail = node_.avail;
    const uint32_t first = avail.shape->first_unit(wanted.pool);
    uint64_t total = 0;
    for_each_bit(wanted.units, [&](uint32_t unit) {
        const uint64_t free = sub_sat(avail.units[first + unit], held[unit]);
        if (!wanted.from_one_unit || free >= wanted.needed) total = add_sat(total, free);
    });
    return std::min(total, wanted.needed);
}

// Displaces the holders of the unit that yields the most for its cost. False if none is needed.
bool DisplacedJobs::free_cheapest_unit(const Wanted& wanted) {
    const Shape& shape = *node_.avail.shape;
    const std::span<Job> jobs = staying();
    evaluator_.budget().spend(jobs.size() * count_bits(wanted.units) * work::kScanEntry);
    amounts_.resize(jobs.size());
    Amounts held{};
    for (size_t job = 0; job < jobs.size(); ++job) {
        for_each_bit(wanted.units, [&](uint32_t unit) {
            held[unit] += amounts_[job][unit] = held_by(jobs[job], shape, wanted.pool, unit);
        });
    }
    const uint64_t before = available(wanted, held);
    if (before == wanted.needed) return false;
    Bundle best;
    for_each_bit(wanted.units, [&](uint32_t unit) {
        Bundle bundle = holders_to_end(wanted, unit, held, before);
        if (bundle.gain_for_cost > best.gain_for_cost) best = std::move(bundle);
    });
    // In ascending order, no swap moves a job that is still to be displaced.
    std::ranges::sort(best.jobs);
    for (const size_t job : best.jobs) displace(jobs[job]);
    return !best.jobs.empty();
}

// Collects the largest holders of a unit, until the job has all it needs or the unit is free.
DisplacedJobs::Bundle DisplacedJobs::holders_to_end(const Wanted& wanted, uint32_t unit,
                                                    Amounts held, uint64_t before) {
    const std::span<const Job> jobs = staying();
    Bundle bundle;
    for (size_t job = 0; job < jobs.size(); ++job) {
        if (amounts_[job][unit] > 0) bundle.jobs.push_back(job);
    }
    std::ranges::sort(bundle.jobs, {}, [&](size_t job) {
        return std::pair(~std::min(amounts_[job][unit], wanted.needed), jobs[job].cost);
    });
    uint64_t cost = 1;
    uint64_t after = before;
    size_t count = 0;
    for (; count < bundle.jobs.size() && after < wanted.needed; ++count) {
        const size_t job = bundle.jobs[count];
        for_each_bit(wanted.units, [&](uint32_t other) { held[other] -= amounts_[job][other]; });
        cost += jobs[job].cost;
        after = available(wanted, held);
    }
    bundle.jobs.resize(count);
    bundle.gain_for_cost = static_cast<double>(after - before) / static_cast<double>(cost);
    return bundle;
}

void DisplacedJobs::free_cores_and_memory(const Footprint& need) {
    uint64_t cores = need.cores;
    uint64_t partition_cores = need.cores;
    uint64_t memory = need.memory.count;
    for (const Job& job : staying()) {
        cores += job.cores;
        partition_cores += job.in_our_partition ? job.cores : 0;
        memory += job.memory;
    }
    const AvailableResources& avail = node_.avail;
    cores = sub_sat(cores, node_.fit.free_cpus() / avail.shape->threads());
    // Idle cores are of no use while the partition's other jobs take up its limit.
    cores = std::max(cores, sub_sat(partition_cores, node_.fit.cores_within_limits()));
    memory = sub_sat(memory, avail.memory.count);
    const auto relief = [&](const Job& job) {
        const auto part = [](uint64_t given, uint64_t missing) {
            return static_cast<double>(std::min(given, missing)) /
                   static_cast<double>(std::max<uint64_t>(1, missing));
        };
        // A job's CPUs only break ties.
        const uint64_t cost = job.cost / (kCostOfJob / 1024) + 1;
        const double freed = part(job.cores, cores) + part(job.memory, memory);
        return std::pair(freed / static_cast<double>(cost), ~job.cost);
    };
    while (!staying().empty() && cores + memory > 0) {
        const std::span<Job> jobs = staying();
        Job& largest = *std::ranges::max_element(jobs, {}, relief);
        cores = sub_sat(cores, largest.cores);
        memory = sub_sat(memory, largest.memory);
        displace(largest);
    }
}

}  // namespace ledger
