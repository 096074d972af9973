#include "core/ledger/ledger.h"

namespace ledger {
namespace {

bool same_counters(const Counters& a, const Counters& b, NodeIndex node) {
    for (uint32_t depth = 0; depth < kCountedDepths; ++depth) {
        if (a.open_cores[depth][node] != b.open_cores[depth][node]) return false;
    }
    return a.free_gpus[node] == b.free_gpus[node] && a.free_memory[node] == b.free_memory[node] &&
           a.running_jobs[node] == b.running_jobs[node] &&
           a.next_release[node] == b.next_release[node];
}

// A GPU model whose last node has gone leaves an empty entry.
std::map<GresType, GpuTotals> in_use(std::map<GresType, GpuTotals> stocks) {
    std::erase_if(stocks, [](const auto& entry) { return entry.second == GpuTotals{}; });
    return stocks;
}

}  // namespace

bool Ledger::slots_are_distinct() const {
    BySlot<bool> taken(*this);
    const auto take = [&](Slot slot) {
        if (slot >= Slot{slot_count_} || taken[slot]) return false;
        taken[slot] = true;
        return true;
    };
    return std::ranges::all_of(free_slots_, take) &&
           std::ranges::all_of(bookings_, [&](auto& entry) { return take(entry.second.slot); });
}

std::vector<std::string> Ledger::audit() const {
    std::vector<std::string> differences;
    if (!slots_are_distinct()) differences.emplace_back("a job has a wrong slot");
    Ledger rebuilt(cluster_);  // borrows the bookings: a copy would double the plugin's memory
    for (const auto& [id, booking] : bookings_) {
        rebuilt.make_room(booking.record.allocation);
        rebuilt.enter(booking);
        if (id != booking.record.id ||
            cluster_.partition(booking.partition).name != booking.record.partition) {
            differences.push_back("job " + std::to_string(static_cast<uint32_t>(id)) +
                                  " is filed under the wrong ID or partition");
        }
    }
    for (NodeIndex node = 0; node < cluster_.node_count(); ++node) {
        if (node_jobs_[node] != rebuilt.node_jobs_[node]) {
            differences.push_back("the timeline of node " + std::to_string(node) + " is wrong");
        }
        if (loads_[node] != rebuilt.loads_[node] ||
            node_classes_.counts_of(node) != rebuilt.node_classes_.counts_of(node) ||
            !same_counters(counters_, rebuilt.counters_, node)) {
            differences.push_back("the counters of node " + std::to_string(node) + " are wrong");
        }
    }
    if (gpu_use_ != rebuilt.gpu_use_ || whole_block_jobs_ != rebuilt.whole_block_jobs_ ||
        in_use(gpu_totals_) != in_use(rebuilt.gpu_totals_)) {
        differences.emplace_back("the cluster-wide totals are wrong");
    }
    return differences;
}

}  // namespace ledger
