// Divides GPUs by dynamic programming over the groups. A state counts the GPUs found so far.
#include "core/fit/gpu_division.h"

#include <algorithm>

namespace ledger {
namespace {

// Enough for 64 GPUs of one type, or 15 each of two.
constexpr uint64_t kMostStates = 256;

struct Price {
    uint32_t cores = 0;
    uint32_t groups = 0;
    uint32_t free_gpus = 0;
    uint32_t squares = 0;

    auto operator<=>(const Price&) const = default;
    Price operator+(const Price& other) const {
        return {cores + other.cores, groups + other.groups, free_gpus + other.free_gpus,
                squares + other.squares};
    }
};

// The cheapest way to a state, and the state that the last group added to reach it.
struct Way {
    Price price;
    size_t added = 0;
};
using Ways = std::vector<std::optional<Way>>;

// Lists all states, so ordered that adding two indices gives the index of the two states' sum.
std::vector<GpuCounts> states_up_to(const GpuCounts& wanted) {
    std::vector<GpuCounts> states{GpuCounts(wanted.size())};
    for (size_t want = 0; want < wanted.size(); ++want) {
        const size_t earlier = states.size();
        if (mul_sat(earlier, wanted[want] + uint64_t{1}) > kMostStates) return {};
        for (size_t state = 0; state < earlier * wanted[want]; ++state) {
            GpuCounts next = states[state];
            ++next[want];
            states.push_back(std::move(next));
        }
    }
    return states;
}

bool sum_is_within(const GpuCounts& a, const GpuCounts& b, const GpuCounts& most) {
    for (size_t want = 0; want < most.size(); ++want) {
        if (a[want] + b[want] > most[want]) return false;
    }
    return true;
}

template <typename Cores>
Ways add_group(const Ways& before, const std::vector<GpuCounts>& states, const GpuCounts& free,
               Cores cores_beside) {
    Ways after(before.size());
    for (size_t added = 0; added < states.size(); ++added) {
        if (!sum_is_within(states.front(), states[added], free)) continue;
        const uint32_t gpus = total_of(states[added]);
        const std::optional<uint32_t> cores = gpus == 0 ? 0 : cores_beside(gpus);
        if (!cores) continue;
        const Price price = gpus == 0 ? Price{} : Price{*cores, 1, total_of(free), gpus * gpus};
        for (size_t state = 0; state < states.size(); ++state) {
            const std::optional<Way>& from = before[state];
            if (!from || !sum_is_within(states[state], states[added], states.back())) continue;
            const Way way{from->price + price, added};
            std::optional<Way>& best = after[state + added];
            if (!best || way.price < best->price) best = way;
        }
    }
    return after;
}

}  // namespace

std::optional<GpuDivision> divide_gpus(const GpuCounts& wanted, const GpuDivision& free,
                                       const CoresBeside& cores_beside) {
    const std::vector<GpuCounts> states = states_up_to(wanted);
    if (states.empty()) return std::nullopt;
    std::vector<Ways> by_group{Ways(states.size())};
    by_group.front().front() = Way{};
    for (size_t group = 0; group < free.size(); ++group) {
        by_group.push_back(add_group(by_group.back(), states, free[group],
                                     [&](uint32_t gpus) { return cores_beside(group, gpus); }));
    }
    GpuDivision division(free.size());
    for (size_t group = free.size(), state = states.size() - 1; group-- > 0;) {
        const std::optional<Way>& way = by_group[group + 1][state];
        if (!way) return std::nullopt;
        division[group] = states[way->added];
        state -= way->added;
    }
    return division;
}

}  // namespace ledger
