#include "core/fit/available.h"

namespace ledger {
namespace {

std::span<uint64_t> units_of(const Pool& pool, AvailableResources& avail) {
    return std::span(avail.units).subspan(avail.shape->first_unit(pool), pool.units.size());
}

// A hold that names no devices is taken from the first types of a counted pool, as in Slurm. In a
// pool of devices it was granted before the node reported them, and takes the last ones.
void take_count(const Pool& pool, const GresHold& hold, std::span<uint64_t> units) {
    uint64_t amount = hold.amount;
    for (size_t step = 0; step < units.size(); ++step) {
        const size_t index = pool.style == PoolStyle::kCounted ? step : units.size() - 1 - step;
        const GresType type = pool.units[index].type;
        if (hold.type != GresType::kAny && type != GresType::kAny && hold.type != type) continue;
        const uint64_t taken = std::min(amount, units[index]);
        units[index] -= taken;
        amount -= taken;
    }
}

uint64_t units_in_use(const Pool& pool, AvailableResources& avail) {
    const auto left = units_of(pool, avail);
    uint64_t in_use = 0;
    for (uint32_t index = 0; index < left.size(); ++index) {
        if (left[index] < pool.units[index].amount) in_use |= bit(index);
    }
    return in_use;
}

void close_units(const Pool& pool, uint64_t units, AvailableResources& avail) {
    const auto left = units_of(pool, avail);
    for_each_bit(units & low_bits(left.size()), [&](uint32_t index) { left[index] = 0; });
}

// Read from the jobs, since a pool can lose units that they still hold.
uint64_t devices_held(const Pool& parts, std::span<const NodeJob> node_jobs, const View& view) {
    const uint64_t unnamed = parts.units.empty() ? ~uint64_t{0} : 0;
    uint64_t devices = 0;
    for (const NodeJob& node_job : node_jobs) {
        if (view.fate_of(node_job) == JobFate::kGone) continue;
        for (const GresHold& hold : node_job.record().allocation.gres(node_job.holding)) {
            if (hold.kind == parts.kind) devices |= hold.devices != 0 ? hold.devices : unnamed;
        }
    }
    return devices;
}

// A device is either whole or cut into parts, never both. Until a node has registered, one of the
// two pools can be a mere count. Any part may then be of any device, so one in use closes them all.
void separate_parts_from_whole(const Pool& parts, uint64_t held, AvailableResources& avail) {
    uint64_t cut_up = units_in_use(parts, avail);
    if (parts.one_device_at_a_time && cut_up != 0) close_units(parts, ~cut_up, avail);
    cut_up |= held;
    const Pool* whole = avail.shape->find_pool(parts.parts_of);
    if (whole == nullptr) return;
    uint64_t taken = units_in_use(*whole, avail);
    if (parts.style != PoolStyle::kShared || whole->style != PoolStyle::kDevices) {
        if (cut_up != 0) cut_up = ~uint64_t{0};
        if (taken != 0) taken = ~uint64_t{0};
    }
    const uint64_t lost = cut_up & ~taken & low_bits(whole->units.size());
    for_each_bit(lost,
                 [&](uint32_t i) { avail.gpus = sub_sat(avail.gpus, whole->units[i].amount); });
    close_units(*whole, cut_up, avail);
    close_units(parts, taken, avail);
}

void take_sums(const NodeLoad& load, uint32_t jobs_that_fill_a_core, AvailableResources& avail) {
    for (uint32_t w = 0; w < avail.shape->words(); ++w) {
        avail.cores.word(w) &= ~load.cores_with_at_least(jobs_that_fill_a_core, w);
    }
    avail.memory = avail.memory - load.memory();
    avail.gpus = sub_sat(avail.gpus, load.gpus());
}

}  // namespace

void AvailableResources::reset(const Shape& idle, bool with_gres) {
    shape = &idle;
    for (uint32_t w = 0; w < idle.words(); ++w) {
        cores.word(w) = idle.all_cores().word(w);
        partition_cores.word(w) = 0;
    }
    memory = idle.memory();
    gpus = idle.gpus();
    claimed = gres_held = false;
    if (with_gres) units.assign(idle.unit_amounts().begin(), idle.unit_amounts().end());
}

void AvailableResources::remove(const GresHold& hold) {
    const Pool* pool = shape->find_pool(hold.kind);
    if (pool == nullptr || !pool->consumable) return;
    gres_held = true;
    const auto left = units_of(*pool, *this);
    if (hold.devices == 0 || pool->style == PoolStyle::kCounted) {
        take_count(*pool, {hold.kind, hold.type, 0, hold.total()}, left);
        return;
    }
    for_each_bit(hold.devices & low_bits(left.size()),
                 [&](uint32_t index) { left[index] = sub_sat(left[index], hold.amount); });
}

void AvailableResources::reserve(const GresHold& hold) {
    remove(hold);
    const Pool* reserved = shape->find_pool(hold.kind);
    for (const Pool& pool : shape->pools()) {
        if (pool.parts_of == hold.kind || (reserved != nullptr && reserved->parts_of == pool.kind))
            close_units(pool, hold.devices, *this);
    }
}

void AvailableResources::keep_only(GresKind kind, std::span<const GresHold> holds) {
    const Pool* pool = shape->find_pool(kind);
    if (pool == nullptr) return;
    const auto left = units_of(*pool, *this);
    for (uint32_t index = 0; index < left.size(); ++index) {
        uint64_t kept = 0;
        for (const GresHold& hold : holds) {
            const bool matches = hold.devices != 0 ? (hold.devices & bit(index)) != 0
                                                   : hold.type == GresType::kAny ||
                                                         hold.type == pool->units[index].type;
            if (hold.kind == kind && matches) kept = add_sat(kept, hold.amount);
        }
        left[index] = std::min(left[index], kept);
    }
}

AvailableReader::AvailableReader(const Ledger& ledger, const Request& request)
    : ledger_(ledger),
      request_(request),
      partition_id_(ledger.cluster().find_partition_id(request.partition)),
      partition_(partition_id_ ? ledger.cluster().partition(*partition_id_) : unknown_partition_),
      can_suspend_(std::ranges::any_of(ledger.cluster().partitions(), [&](const Partition& other) {
          return is_suspendable(other);
      })) {}

Overlap AvailableReader::deepest_overlap() const {
    if (request_.oversubscribe == OverSubscribe::kYes) return Overlap::any();
    return ledger_.cluster().policy().gang ? Overlap{1} : Overlap::none();
}

std::optional<uint32_t> AvailableReader::counted_depth(Overlap overlap) const {
    if (overlap == Overlap::none()) return 0;
    if (overlap.depth > kCountedDepths || can_suspend_) return std::nullopt;
    return overlap.depth - 1;
}

bool AvailableReader::is_suspendable(const Partition& other) const {
    return ledger_.cluster().policy().gang && other.tier < partition_.tier &&
           other.preempt_mode == PreemptMode::kSuspend;
}

void AvailableReader::read(NodeIndex node, const View& view, bool with_gres,
                           AvailableResources& avail) {
    with_gres = with_gres || request_.whole_node || !request_.gres.empty();
    avail.reset(ledger_.cluster().shape(node), with_gres);
    if (sums_will_do(node, view)) {
        const uint32_t most =
            request_.oversubscribe == OverSubscribe::kYes ? partition_.jobs_per_core : 1;
        take_sums(ledger_.load(node), std::max(1U, std::min(view.overlap.depth, most)), avail);
    } else {
        take_each_job(node, view, avail);
    }
    if (with_gres) take_gres(node, view, avail);
}

// Whether the node's totals are enough, as they usually are. Reading each job misses the cache.
bool AvailableReader::sums_will_do(NodeIndex node, const View& view) const {
    const bool some_leave =
        ledger_.counters().next_release[node] <= view.time ||
        (view.preemptees != nullptr && view.preemptees->any_from(node, ledger_));
    if (some_leave || partition_.limits_cpus()) return false;
    const NodeLoad& load = ledger_.load(node);
    if (request_.oversubscribe == OverSubscribe::kYes)
        return partition_id_ && load.all_share_in(*partition_id_);
    return request_.oversubscribe == OverSubscribe::kNo && load.none_oversubscribe() &&
           (!can_suspend_ || view.overlap == Overlap::none());
}

void AvailableReader::take_each_job(NodeIndex node, const View& view, AvailableResources& avail) {
    sharers_.clear();
    for (const NodeJob& node_job : ledger_.node_jobs(node)) {
        const JobFate fate = view.fate_of(node_job);
        if (fate == JobFate::kGone) continue;
        avail.memory = avail.memory - node_job.memory();
        avail.gpus = sub_sat(avail.gpus, node_job.gpus);
        if (!node_job.record().suspended) take_cores(node_job, fate, view.overlap, avail);
    }
    if (!sharers_.empty()) take_crowded_cores(view.overlap, avail);
}

AvailableReader::Sharing AvailableReader::sharing_with(const NodeJob& node_job) const {
    const OverSubscribe ours = request_.oversubscribe;
    const OverSubscribe theirs = node_job.record().oversubscribe;
    const Policy& policy = ledger_.cluster().policy();
    const Partition& other = ledger_.cluster().partition(node_job.booking->partition);
    if (is_suspendable(other)) return Sharing::kSuspendable;
    if (ours == OverSubscribe::kExclusive || theirs == OverSubscribe::kExclusive)
        return Sharing::kExcludesNode;
    const bool same_partition = &other == &partition_;
    if (ours != theirs) {
        // A node serves a partition that oversubscribes or one that does not, never both at once.
        const Partition& sharing = ours == OverSubscribe::kYes ? partition_ : other;
        return !same_partition && sharing.jobs_per_core > 1 ? Sharing::kExcludesNode
                                                            : Sharing::kHoldsCores;
    }
    if (ours != OverSubscribe::kYes) return Sharing::kHoldsCores;
    // Where a core has room for both, sharing it is better than ending the lower tier's job.
    if (!policy.gang && other.tier < partition_.tier && partition_.jobs_per_core > 1 &&
        other.preempt_mode != PreemptMode::kOff)
        return Sharing::kSharesCores;
    const bool protected_by_tier =
        !same_partition && policy.preempt_by_partition &&
        (other.tier != partition_.tier || other.preempt_mode == PreemptMode::kOff);
    return protected_by_tier ? Sharing::kHoldsCores : Sharing::kSharesCores;
}

void AvailableReader::take_cores(const NodeJob& node_job, JobFate fate, Overlap overlap,
                                 AvailableResources& avail) {
    const Record& record = node_job.record();
    const uint32_t word_count = avail.shape->words();
    auto words = record.whole_node ? avail.shape->all_cores().words()
                                   : record.allocation.core_words(node_job.holding);
    words = words.first(std::min<size_t>(words.size(), word_count));
    const bool same_partition =
        &ledger_.cluster().partition(node_job.booking->partition) == &partition_;
    if (fate == JobFate::kSuspended) {
        sharers_.push_back({words, same_partition, true});
        return;
    }
    if (same_partition) {
        for (uint32_t w = 0; w < words.size(); ++w) avail.partition_cores.word(w) |= words[w];
    }
    const Sharing sharing = sharing_with(node_job);
    if (sharing == Sharing::kSuspendable && overlap > Overlap::none()) return;
    if (sharing == Sharing::kSharesCores && overlap > Overlap{1}) {
        sharers_.push_back({words, same_partition, false});
        return;
    }
    const bool claims_node = request_.oversubscribe == OverSubscribe::kExclusive ||
                             record.oversubscribe == OverSubscribe::kExclusive;
    avail.claimed |= sharing == Sharing::kExcludesNode || claims_node;
    for (uint32_t w = 0; w < words.size(); ++w) avail.cores.word(w) &= ~words[w];
}

void AvailableReader::take_crowded_cores(Overlap overlap, AvailableResources& avail) {
    const uint32_t limit = partition_.jobs_per_core;
    take_cores_shared_by(
        overlap.depth, [](const Sharer& job) { return !job.is_suspendable; }, avail);
    take_cores_shared_by(
        limit, [](const Sharer& job) { return job.same_partition && !job.is_suspendable; }, avail);
    // Preemption by suspending may put one job more on a core than the partition allows.
    take_cores_shared_by(
        limit + 1, [](const Sharer& job) { return job.same_partition; }, avail);
}

// Row n holds the cores that more than n jobs use. Rows belong to cores, not to jobs, so they
// never need repacking and no job can fail to fit them.
template <typename Counts>
void AvailableReader::take_cores_shared_by(uint32_t jobs, Counts counts,
                                           AvailableResources& avail) {
    if (jobs == 0 || jobs > sharers_.size()) return;
    for (uint32_t w = 0; w < avail.shape->words(); ++w) {
        rows_.assign(jobs, 0);
        for (const Sharer& sharer : sharers_) {
            uint64_t rising = counts(sharer) && w < sharer.words.size() ? sharer.words[w] : 0;
            for (uint32_t row = 0; row < jobs && rising != 0; ++row) {
                const uint64_t taken = rows_[row] & rising;
                rows_[row] |= rising;
                rising = taken;
            }
        }
        avail.cores.word(w) &= ~rows_.back();
    }
}

void AvailableReader::take_gres(NodeIndex node, const View& view, AvailableResources& avail) const {
    const Shape& shape = *avail.shape;
    if (shape.pools().empty() || view.ideal) return;
    // Named devices go first, so that a plain count takes only what is left.
    for (const bool named : {true, false}) {
        bool any_unnamed = false;
        for (const NodeJob& node_job : ledger_.node_jobs(node)) {
            if (view.fate_of(node_job) == JobFate::kGone) continue;
            for (const GresHold& hold : node_job.record().allocation.gres(node_job.holding)) {
                any_unnamed |= hold.devices == 0;
                if ((hold.devices != 0) == named) avail.remove(hold);
            }
        }
        if (!any_unnamed) break;
    }
    for (const Pool& pool : shape.pools()) {
        if (pool.parts_of == GresKind{}) continue;
        separate_parts_from_whole(pool, devices_held(pool, ledger_.node_jobs(node), view), avail);
    }
    for (const Pool& pool : shape.pools()) close_units(pool, pool.withheld, avail);
}

}  // namespace ledger
