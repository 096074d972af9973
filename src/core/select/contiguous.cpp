// The part of NodeChooser that honours --contiguous.
#include "core/select/chooser.h"

namespace ledger {
namespace {

// `length` consecutive candidates from `first`, in a run of `run_length` that they may break up.
struct Window {
    uint32_t missing_nodes;
    uint64_t victims;
    size_t length;
    size_t run_length;
    size_t first;

    auto operator<=>(const Window&) const = default;
};

// From each node of a run, the fewest that have enough capacity.
void add_windows(const Demand& demand, const Choice& nodes, size_t run_first, size_t run_end,
                 uint32_t wanted_nodes, std::vector<Window>& windows) {
    Supply held;
    uint64_t victims = 0;
    size_t end = run_first;
    for (size_t first = run_first; first < run_end; ++first) {
        for (; end < run_end && held.nodes < demand.max_nodes &&
               (held.nodes < wanted_nodes || !held.covers(demand));
             ++end) {
            held.add(nodes[end]->most, nodes[end]->required);
            victims += nodes[end]->rank.victims;
        }
        if (held.covers(demand)) {
            windows.push_back({static_cast<uint32_t>(sub_sat(demand.wanted_nodes, held.nodes)),
                               victims, end - first, run_end - run_first, first});
        }
        held.remove(nodes[first]->most, nodes[first]->required);
        victims -= nodes[first]->rank.victims;
    }
}

// Positions in a list of candidates, both ends included.
struct Between {
    size_t low;
    size_t high;

    size_t size() const { return high + 1 - low; }
    Between lower_half() const { return {low, (low + high) / 2}; }
    Between upper_half() const { return {(low + high) / 2 + 1, high}; }
};

// Searches the windows that have their first node in `first` and their last in `last`. If the nodes
// that any of them could use will not do, with those that all of them use, then none will.
// `fewest` has the nodes that a window from each position needs at least, or 0 if none will do.
Assignments search_windows(NodeChooser& chooser, const Choice& nodes,
                           std::span<const size_t> fewest, Between first, Between last) {
    const Demand& demand = chooser.demand();
    const auto is_hopeless = [&](size_t from) {
        return fewest[from] == 0 || from + fewest[from] > last.high + 1;
    };
    while (first.low < first.high && is_hopeless(first.low)) ++first.low;
    while (first.low < first.high && is_hopeless(first.high)) --first.high;
    if (is_hopeless(first.low)) return std::nullopt;
    last.low = std::max<size_t>(last.low, first.low + fewest[first.low] - 1);
    last.high = std::min<size_t>(last.high, first.high + demand.max_nodes - 1);
    if (last.low > last.high) return std::nullopt;
    Region region{.groups = {Choice(nodes.begin() + first.low, nodes.begin() + last.high + 1)}};
    if (first.high <= last.low)
        region.used_in_full = {nodes[first.high]->node, nodes[last.low]->node + 1};
    if (first.size() == 1 && last.size() == 1) return chooser.pick_exactly(std::move(region));
    if (chooser.gives_up() || !chooser.might_hold_job(region)) return std::nullopt;
    const bool splits_first = first.size() >= last.size();
    for (const auto half : {&Between::lower_half, &Between::upper_half}) {
        Assignments found = splits_first
                                ? search_windows(chooser, nodes, fewest, (first.*half)(), last)
                                : search_windows(chooser, nodes, fewest, first, (last.*half)());
        if (found) return found;
    }
    return std::nullopt;
}

}  // namespace

Assignments NodeChooser::pick_contiguous(const Choice& nodes) {
    constexpr size_t kWindowsTriedDirectly = 16;
    std::vector<Between> runs;
    std::vector<Window> windows;
    for (size_t first = 0, end = 1; first < nodes.size(); first = end++) {
        while (end < nodes.size() && nodes[end]->node == nodes[end - 1]->node + 1) ++end;
        const size_t known = windows.size();
        add_windows(demand_, nodes, first, end, demand_.wanted_nodes, windows);
        if (windows.size() > known) runs.push_back({first, end - 1});
    }
    std::sort(windows.begin(), windows.end());
    windows.resize(std::min(windows.size(), kWindowsTriedDirectly));
    for (const Window& window : windows) {
        const auto chosen = std::span(nodes).subspan(window.first, window.length);
        if (Assignments assignments = split(evaluator_, chosen)) return assignments;
    }
    std::vector<size_t> fewest(nodes.size());
    for (const Between run : runs) {
        windows.clear();
        add_windows(demand_, nodes, run.low, run.high + 1, 0, windows);
        for (const Window& window : windows) fewest[window.first] = window.length;
        if (Assignments assignments = search_windows(*this, nodes, fewest, run, run))
            return assignments;
    }
    return std::nullopt;
}

}  // namespace ledger
