#include "core/fit/prefilter.h"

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

// An upper bound on what a node has free: a shared core is counted back for each job that ends.
struct Stock {
    uint64_t cores;
    uint64_t memory;
    uint64_t gpus;
    uint32_t running_jobs;

    bool meets(const Needs& needs) const {
        return cores >= needs.cores && memory >= needs.memory && gpus >= needs.gpus &&
               running_jobs <= needs.most_running_jobs;
    }
    void raise_while_fits(const NodeJob& node_job, const Needs& needs) {
        cores += node_job.cores;
        gpus += node_job.gpus;
        if (memory < needs.memory) memory += node_job.memory().count;
        if (node_job.cores > 0 || !node_job.record().suspended) --running_jobs;
    }
};

uint64_t sum_of_largest(std::span<uint64_t> amounts, size_t count) {
    const auto end = amounts.begin() + std::min<ptrdiff_t>(count, std::ssize(amounts));
    std::nth_element(amounts.begin(), end, amounts.end(), std::greater());
    return std::accumulate(amounts.begin(), end, uint64_t{0});
}

}  // namespace

NodeSet prefilter(const Ledger& ledger, const Needs& needs, const NodeSet& nodes) {
    NodeSet passing = nodes;
    keep_passing(ledger.counters(), needs, passing.words());
    return passing;
}

Time earliest_fit(const Ledger& ledger, const Needs& needs, NodeIndex node,
                  const PreempteeSet* preemptees) {
    const Counters& counters = ledger.counters();
    Stock stock{counters.open_cores[needs.depth][node], counters.free_memory[node],
                counters.free_gpus[node], counters.running_jobs[node]};
    const auto is_preempted = [&](const NodeJob& node_job) {
        return preemptees != nullptr && preemptees->of(node_job) != JobFate::kStays;
    };
    if (preemptees != nullptr) {
        for (const NodeJob& node_job : ledger.node_jobs(node)) {
            if (is_preempted(node_job)) stock.raise_while_fits(node_job, needs);
        }
    }
    if (stock.meets(needs)) return kAlways;
    for (const NodeJob& node_job : ledger.node_jobs(node)) {
        if (is_preempted(node_job)) continue;
        stock.raise_while_fits(node_job, needs);
        if (stock.meets(needs)) return node_job.end;
    }
    return kNever;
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
        for (const NodeJob& node_job : ledger.node_jobs(node)) {
            if (view.fate_of(node_job) == JobFate::kStays) continue;
            cores.back() += node_job.cores;
            gpus.back() += node_job.gpus;
        }
    });
    return sum_of_largest(cores, count) >= needs.cores &&
           (needs.gpus == 0 || sum_of_largest(gpus, count) >= needs.gpus);
}

Time earliest_joint_fit(const Ledger& ledger, const Needs& needs, const NodeSet& nodes,
                        uint32_t count, const View& view) {
    const auto falls_short = [&](Time time) {
        return !meet_jointly(ledger, needs, nodes, count, {time, view.preemptees});
    };
    if (!falls_short(view.time)) return view.time;
    std::vector<Time> ends;
    nodes.for_each([&](NodeIndex node) {
        for (const NodeJob& node_job : ledger.node_jobs(node)) {
            if (node_job.end > view.time) ends.push_back(node_job.end);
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
