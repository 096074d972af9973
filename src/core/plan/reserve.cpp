#include "core/plan/reserve.h"

namespace ledger {
namespace {

struct Open {
    NodeIndex node;
    CoreMask cores;
    uint32_t count;
    uint32_t granted = 0;
};

std::vector<Open> take_listed_counts(std::span<const Open> nodes,
                                     std::span<const uint32_t> counts) {
    std::vector<Open> chosen;
    for (const Open& node : nodes) {
        if (chosen.size() == counts.size()) break;
        const uint32_t count = counts[chosen.size()];
        if (node.count >= count) chosen.emplace_back(node).granted = count;
    }
    return chosen.size() == counts.size() ? chosen : std::vector<Open>{};
}

uint64_t room_in(std::span<const Open> nodes) {
    uint64_t room = 0;
    for (const Open& node : nodes) room += node.count;
    return room;
}

// The first nodes that have an even part of the total each.
std::vector<Open> first_with_room(std::span<const Open> nodes, uint32_t node_count,
                                  uint32_t total) {
    const uint32_t each = node_count == 0 ? 1 : std::max(1U, total / node_count);
    std::vector<Open> chosen;
    uint64_t room = 0;
    for (const Open& node : nodes) {
        if (node_count == 0 ? room >= total : chosen.size() == node_count) break;
        if (node.count < each) continue;
        chosen.push_back(node);
        room += node.count;
    }
    return chosen;
}

std::vector<Open> roomiest(std::span<const Open> nodes, uint32_t node_count) {
    std::vector<Open> chosen(nodes.begin(), nodes.end());
    std::erase_if(chosen, [](const Open& node) { return node.count == 0; });
    std::stable_sort(chosen.begin(), chosen.end(),
                     [](auto& a, auto& b) { return a.count > b.count; });
    chosen.resize(std::min<size_t>(chosen.size(), node_count));
    std::sort(chosen.begin(), chosen.end(), [](auto& a, auto& b) { return a.node < b.node; });
    return chosen;
}

// On a given number of nodes the total is spread evenly, as far as they have room.
std::vector<Open> take_total(std::span<const Open> nodes, uint32_t node_count, uint32_t total) {
    const auto will_do = [&](std::span<const Open> chosen) {
        return chosen.size() >= node_count && room_in(chosen) >= total;
    };
    std::vector<Open> chosen = first_with_room(nodes, node_count, total);
    if (!will_do(chosen)) chosen = roomiest(nodes, node_count);
    if (!will_do(chosen)) return {};
    for (Open& node : chosen) node.granted = 1;
    uint64_t left = sub_sat(total, chosen.size());
    while (left > 0) {
        for (Open& node : chosen) {
            const uint32_t step = node_count == 0 ? node.count : 1;
            const uint32_t more = std::min<uint64_t>({left, step, node.count - node.granted});
            node.granted += more;
            left -= more;
        }
    }
    return chosen;
}

std::vector<Open> take_from(std::span<const Open> nodes, const ReservationRequest& request) {
    if (request.cores.empty()) return take_listed_counts(nodes, std::vector(request.nodes, 0U));
    if (request.cores.size() > 1 || request.first_cores)
        return take_listed_counts(nodes, request.cores);
    return take_total(nodes, request.nodes, request.cores.front());
}

// The nodes of each switch, lowest and tightest first; or all nodes where switches do not matter.
std::vector<std::vector<NodeIndex>> neighbourhoods(const Topology& topology, const NodeSet& nodes,
                                                   const ReservationRequest& request) {
    std::vector<std::vector<NodeIndex>> sets;
    if (topology.kind() == Topology::Kind::kFlat || request.nodes == 0 || request.first_cores) {
        sets.emplace_back();
        nodes.for_each([&](NodeIndex node) { sets.back().push_back(node); });
        return sets;
    }
    std::vector<Domain> domains = topology.domains();
    for (Domain& domain : domains) {
        std::erase_if(domain.nodes, [&](NodeIndex node) { return !nodes.test(node); });
        std::sort(domain.nodes.begin(), domain.nodes.end());
    }
    std::stable_sort(domains.begin(), domains.end(), [](const Domain& a, const Domain& b) {
        return std::pair(a.level, a.nodes.size()) < std::pair(b.level, b.nodes.size());
    });
    for (Domain& domain : domains) {
        if (domain.nodes.size() >= request.nodes) sets.push_back(std::move(domain.nodes));
    }
    return sets;
}

CoreMask leading_run(const CoreMask& cores) {
    uint32_t length = 0;
    while (length < kMaxCoresPerNode && cores.test(length)) ++length;
    return CoreMask::range(0, length);
}

}  // namespace

std::optional<Allocation> reserve(const Cluster& cluster, const Topology& topology,
                                  const ReservationRequest& request, const NodeSet& nodes,
                                  const std::function<CoreMask(NodeIndex)>& taken) {
    if (request.nodes == 0 && request.cores.empty()) return Allocation{};
    if (request.nodes > nodes.count()) return std::nullopt;
    for (const auto& neighbourhood : neighbourhoods(topology, nodes, request)) {
        std::vector<Open> open;
        for (const NodeIndex node : neighbourhood) {
            const Shape& shape = cluster.shape(node);
            CoreMask cores = shape.all_cores() - shape.hardware().specialized - taken(node);
            if (request.first_cores) cores = leading_run(cores);
            open.push_back({node, cores, cores.count()});
        }
        const std::vector<Open> chosen = take_from(open, request);
        if (chosen.empty()) continue;
        Allocation allocation;
        for (const Open& node : chosen) {
            CoreMask cores;
            uint32_t count = 0;
            for_each_bit(node.cores.words(), [&](uint32_t core) {
                if (count++ < node.granted) cores.set(core);
            });
            allocation.add(node.node, node.granted, {}, cores, {});
        }
        return allocation;
    }
    return std::nullopt;
}

}  // namespace ledger
