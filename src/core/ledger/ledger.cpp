#include "core/ledger/ledger.h"

#include <stdexcept>

namespace ledger {
namespace {

bool ends_sooner(const NodeJob& a, const NodeJob& b) {
    return a.end != b.end ? a.end < b.end : a.record().id < b.record().id;
}

}  // namespace

Ledger::Ledger(Cluster cluster)
    : cluster_(std::move(cluster)),
      node_jobs_(cluster_.node_count()),
      loads_(cluster_.node_count()),
      node_classes_(cluster_.node_count()),
      node_generation_(cluster_.node_count()) {
    const size_t padded = size_t{words_for(cluster_.node_count())} * kWordBits;
    for (auto& cores : counters_.open_cores) cores.resize(padded);
    counters_.free_memory.resize(padded);
    counters_.free_gpus.resize(padded);
    counters_.running_jobs.resize(padded);
    counters_.next_release.resize(padded, kNever);
    for (NodeIndex node = 0; node < cluster_.node_count(); ++node) {
        const Shape& shape = cluster_.shape(node);
        gpu_totals_[shape.gpu_model()].installed += shape.gpus();
        recount(node);
    }
}

void Ledger::add(Record record) {
    make_room(record.allocation);
    keep_a_slot_free();
    record.allocation.shrink_to_fit();
    const auto [entry, is_new] = bookings_.try_emplace(record.id);
    PartitionId partition{};
    try {
        partition = cluster_.partition_id(record.partition);
    } catch (...) {
        if (is_new) bookings_.erase(entry);
        throw;
    }
    // Nothing below can throw.
    Booking& booking = entry->second;
    if (!is_new) leave(booking);
    booking = {is_new ? free_slots_.back() : booking.slot, partition, std::move(record)};
    if (is_new) free_slots_.pop_back();
    enter(booking);
}

bool Ledger::release(JobId id) noexcept {
    const auto found = bookings_.find(id);
    if (found == bookings_.end()) return false;
    leave(found->second);
    free_slots_.push_back(found->second.slot);
    bookings_.erase(found);
    return true;
}

template <typename Change>
bool Ledger::amend(JobId id, Change change) noexcept {
    const auto found = bookings_.find(id);
    if (found == bookings_.end()) return false;
    leave(found->second);
    change(found->second.record);
    enter(found->second);
    return true;
}

bool Ledger::set_suspended(JobId id, bool suspended) noexcept {
    return amend(id, [&](Record& record) { record.suspended = suspended; });
}

bool Ledger::set_end(JobId id, Time end) noexcept {
    return amend(id, [&](Record& record) { record.end = end; });
}

void Ledger::set_hardware(NodeIndex node, const Hardware& hardware) {
    const Shape& old = cluster_.shape(node);
    GpuTotals& stock = gpu_totals_[gpu_model_of(hardware)];
    cluster_.set_hardware(node, hardware);
    gpu_totals_[old.gpu_model()].installed -= old.gpus();
    stock.installed += cluster_.shape(node).gpus();
    for (NodeJob& node_job : node_jobs_[node]) {
        tally(node_job, old, -1);
        loads_[node].remove(node_job);
        node_job = node_job_of(*node_job.booking, node_job.holding);
        loads_[node].add(node_job);
        tally(node_job, cluster_.shape(node), 1);
    }
    recount(node);
}

const Record* Ledger::find(JobId id) const {
    const Booking* booking = find_booking(id);
    return booking == nullptr ? nullptr : &booking->record;
}

const Booking* Ledger::find_booking(JobId id) const {
    const auto found = bookings_.find(id);
    return found == bookings_.end() ? nullptr : &found->second;
}

void Ledger::keep_a_slot_free() {
    if (!free_slots_.empty()) return;
    free_slots_.reserve(std::bit_ceil(slot_count_ + 1));
    free_slots_.push_back(Slot{slot_count_++});
}

void Ledger::make_room(const Allocation& allocation) {
    for (uint32_t index = 0; index < allocation.size(); ++index) {
        const NodeIndex node = allocation[index].node;
        if (node >= node_jobs_.size()) throw std::out_of_range("a job holds an unknown node");
        auto& node_jobs = node_jobs_[node];
        loads_[node].make_room(node_jobs.size() + 1, allocation.core_words(index).size());
        if (node_jobs.size() == node_jobs.capacity())
            node_jobs.reserve(node_jobs.size() * 5 / 4 + 2);
    }
}

NodeJob Ledger::node_job_of(const Booking& booking, uint32_t holding) const noexcept {
    const Record& record = booking.record;
    const Shape& shape = cluster_.shape(record.allocation[holding].node);
    uint32_t cores = 0;
    for (const uint64_t word : record.allocation.core_words(holding)) cores += count_bits(word);
    if (record.whole_node) cores = shape.cores();
    uint64_t gpus = 0;
    for (const GresHold& hold : record.allocation.gres(holding)) {
        const Pool* pool = shape.find_pool(hold.kind);
        if (pool != nullptr && pool->is_gpu && pool->consumable) gpus = add_sat(gpus, hold.total());
    }
    return {record.end,
            &booking,
            holding,
            static_cast<uint16_t>(record.suspended ? 0 : cores),
            static_cast<uint16_t>(std::min<uint64_t>(gpus, UINT16_MAX)),
            booking.slot};
}

void Ledger::enter(const Booking& booking) noexcept {
    const Allocation& allocation = booking.record.allocation;
    for (uint32_t index = 0; index < allocation.size(); ++index) {
        const NodeJob node_job = node_job_of(booking, index);
        auto& node_jobs = node_jobs_[allocation[index].node];
        node_jobs.insert(
            std::upper_bound(node_jobs.begin(), node_jobs.end(), node_job, ends_sooner), node_job);
        loads_[allocation[index].node].add(node_job);
        tally(node_job, cluster_.shape(allocation[index].node), 1);
        recount(allocation[index].node);
    }
    whole_block_jobs_ += booking.record.whole_block ? 1 : 0;
    ++generation_;
}

void Ledger::leave(const Booking& booking) noexcept {
    for (const Holding& holding : booking.record.allocation.holdings()) {
        auto& node_jobs = node_jobs_[holding.node];
        const auto node_job = std::find_if(node_jobs.begin(), node_jobs.end(),
                                           [&](const NodeJob& t) { return t.booking == &booking; });
        if (node_job == node_jobs.end()) continue;
        tally(*node_job, cluster_.shape(holding.node), -1);
        loads_[holding.node].remove(*node_job);
        node_jobs.erase(node_job);
        recount(holding.node);
    }
    whole_block_jobs_ -= booking.record.whole_block ? 1 : 0;
    ++generation_;
}

void Ledger::tally(const NodeJob& node_job, const Shape& shape, int64_t sign) noexcept {
    if (node_job.gpus == 0) return;
    const Record& record = node_job.record();
    GpuTotals& stock = gpu_totals_.find(shape.gpu_model())->second;
    stock.held += sign * node_job.gpus;
    if (record.names_hardware) stock.held_by_name += sign * node_job.gpus;
    // A job that is given its whole node says nothing of what a GPU needs.
    if (record.whole_node) return;
    gpu_use_.gpus += sign * node_job.gpus;
    gpu_use_.cpus += sign * record.allocation[node_job.holding].cpus;
    gpu_use_.memory += sign * node_job.memory().count;
}

void Ledger::recount(NodeIndex node) noexcept {
    const Shape& shape = cluster_.shape(node);
    const NodeLoad& load = loads_[node];
    const auto open_cores = load.open_cores(shape);
    for (uint32_t depth = 0; depth < kCountedDepths; ++depth) {
        counters_.open_cores[depth][node] = open_cores[depth];
    }
    const Mebibytes memory = shape.memory() - load.memory();
    counters_.free_memory[node] = std::min<uint64_t>(memory.count, kUnlimited);
    counters_.free_gpus[node] = sub_sat(shape.gpus(), load.gpus());
    counters_.running_jobs[node] = load.running_jobs();
    counters_.next_release[node] = node_jobs_[node].empty() ? kNever : node_jobs_[node].front().end;
    node_classes_.set(node, {cluster_.shape_index(node), open_cores[0], counters_.free_memory[node],
                             counters_.free_gpus[node], node_jobs_[node].empty()});
    node_generation_[node] = ++generation_;
}

}  // namespace ledger
