#include "core/ledger/sieve.h"

#include <cstring>
#include <numeric>

// Packages must run on any x86-64, so wider instructions are chosen when the plugin is loaded.
// ThreadSanitizer is not ready that early. On arm64 the baseline has vectors.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define LEDGER_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define LEDGER_WIDEST_VECTORS
#endif

namespace ledger {
namespace {

// Packs 64 bytes, each 0 or 1, into the bits of a word.
uint64_t pack_flags(const std::array<uint8_t, kWordBits>& flags) {
    constexpr uint64_t kGather =
        std::endian::native == std::endian::little ? 0x0102040810204080 : 0x8040201008040201;
    uint64_t word = 0;
    for (uint32_t first = 0; first < kWordBits; first += 8) {
        uint64_t eight = 0;
        std::memcpy(&eight, &flags[first], sizeof eight);
        word |= (eight * kGather >> 56) << first;
    }
    return word;
}

LEDGER_WIDEST_VECTORS
void keep_passing(const Counters& counters, Needs needs, std::span<uint64_t> words) {
    for (size_t w = 0; w < words.size(); ++w) {
        if (words[w] == 0) continue;
        const uint32_t* cores = &counters.open_cores[needs.depth][w * kWordBits];
        const uint32_t* memory = &counters.free_memory[w * kWordBits];
        const uint32_t* gpus = &counters.free_gpus[w * kWordBits];
        const uint32_t* jobs = &counters.running_jobs[w * kWordBits];
        std::array<uint8_t, kWordBits> passes;
        for (uint32_t i = 0; i < kWordBits; ++i) {
            passes[i] = int{cores[i] >= needs.cores} & int{memory[i] >= needs.memory} &
                        int{gpus[i] >= needs.gpus} & int{jobs[i] <= needs.most_running_jobs};
        }
        words[w] &= pack_flags(passes);
    }
}

// An upper bound on what a node has free: a core that jobs share comes back with each of them.
struct Stock {
    uint64_t cores;
    uint64_t memory;
    uint64_t gpus;
    uint32_t running_jobs;

    bool meets(const Needs& needs) const {
        return cores >= needs.cores && memory >= needs.memory && gpus >= needs.gpus &&
               running_jobs <= needs.most_running_jobs;
    }
    void take_back(const Tenant& tenant, const Needs& needs) {
        cores += tenant.cores;
        gpus += tenant.gpus;
        if (memory < needs.memory) memory += tenant.memory().count;
        if (tenant.cores > 0 || !tenant.record().suspended) --running_jobs;
    }
};

uint64_t sum_of_largest(std::span<uint64_t> amounts, size_t count) {
    const auto end = amounts.begin() + std::min<ptrdiff_t>(count, std::ssize(amounts));
    std::nth_element(amounts.begin(), end, amounts.end(), std::greater());
    return std::accumulate(amounts.begin(), end, uint64_t{0});
}

bool meet_jointly(const Ledger& ledger, const Needs& needs, const NodeSet& nodes, uint32_t count,
                  const View& view) {
    std::vector<uint64_t> cores;
    std::vector<uint64_t> gpus;
    cores.reserve(nodes.count());
    gpus.reserve(cores.capacity());
    nodes.for_each([&](NodeIndex node) {
        cores.push_back(ledger.counters().open_cores[needs.depth][node]);
        gpus.push_back(ledger.counters().free_gpus[node]);
        for (const Tenant& tenant : ledger.tenants(node)) {
            if (view.departure_of(tenant) == Departure::kStays) continue;
            cores.back() += tenant.cores;
            gpus.back() += tenant.gpus;
        }
    });
    return sum_of_largest(cores, count) >= needs.cores &&
           (needs.gpus == 0 || sum_of_largest(gpus, count) >= needs.gpus);
}

}  // namespace

NodeSet sieve(const Ledger& ledger, const Needs& needs, const NodeSet& nodes) {
    NodeSet passing = nodes;
    keep_passing(ledger.counters(), needs, passing.words());
    return passing;
}

Time first_chance(const Ledger& ledger, const Needs& needs, NodeIndex node,
                  const Departures* departures) {
    const Counters& counters = ledger.counters();
    Stock stock{counters.open_cores[needs.depth][node], counters.free_memory[node],
                counters.free_gpus[node], counters.running_jobs[node]};
    const auto departs = [&](const Tenant& tenant) {
        return departures != nullptr && departures->of(tenant) != Departure::kStays;
    };
    if (departures != nullptr) {
        for (const Tenant& tenant : ledger.tenants(node)) {
            if (departs(tenant)) stock.take_back(tenant, needs);
        }
    }
    if (stock.meets(needs)) return kAlways;
    for (const Tenant& tenant : ledger.tenants(node)) {
        if (departs(tenant)) continue;
        stock.take_back(tenant, needs);
        if (stock.meets(needs)) return tenant.end;
    }
    return kNever;
}

Time first_joint_chance(const Ledger& ledger, const Needs& needs, const NodeSet& nodes,
                        uint32_t count, const View& view) {
    const auto falls_short = [&](Time time) {
        return !meet_jointly(ledger, needs, nodes, count, {time, view.departures});
    };
    if (!falls_short(view.time)) return view.time;
    std::vector<Time> ends;
    nodes.for_each([&](NodeIndex node) {
        for (const Tenant& tenant : ledger.tenants(node)) {
            if (tenant.end > view.time) ends.push_back(tenant.end);
        }
    });
    // Bisects by medians, which saves sorting.
    Time first = kNever;
    for (std::span<Time> open = ends; !open.empty();) {
        const size_t middle = open.size() / 2;
        std::ranges::nth_element(open, open.begin() + std::ssize(open) / 2);
        if (falls_short(open[middle])) {
            open = open.subspan(middle + 1);
        } else {
            first = open[middle];
            open = open.first(middle);
        }
    }
    return first;
}

}  // namespace ledger
