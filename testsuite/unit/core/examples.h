// Small clusters that the example tests share.
#pragma once

#include <gtest/gtest.h>

#include "unit/core/checker.h"

namespace ledger::test {

inline Hardware machine(uint32_t sockets, uint32_t cores_per_socket, uint32_t threads = 1,
                        std::vector<Pool> pools = {}) {
    return {sockets, cores_per_socket, threads, {1000}, {}, {}, std::move(pools)};
}

inline World cluster_of(size_t count, const Hardware& hardware, Policy policy = {},
                        const std::vector<Partition>& partitions = {}) {
    return World(std::vector(count, hardware), policy, partitions);
}

inline Request on_nodes(uint32_t count, Request request = {}) {
    request.min_nodes = request.max_nodes = request.wanted_nodes = count;
    return request;
}

inline Request with_gres(GresWant want, Request request = {}) {
    want.is_gpu = want.kind == kGpu;
    request.gres.push_back(want);
    return request;
}

// Where the job goes, once the checker has accepted it.
inline std::string placed(const World& world, const Request& request) {
    const auto allocation = world.place(request);
    const std::string fault = allocation ? check(world, request, *allocation) : "";
    return fault.empty() ? text_of(allocation) : fault + " in " + text_of(allocation);
}

inline std::string failure_of(const World& world, const Request& request) {
    const Scope scope = world.scope();
    Placer placer(scope, request);
    placer.place({});
    return std::string(name_of(placer.failure()));
}

inline std::string refusal_of(const World& world, const Request& request, NodeIndex node = 0) {
    const Scope scope = world.scope();
    NodeEvaluator evaluator(scope, request);
    evaluator.set_view({});
    return std::string(name_of(evaluator.capacity(node).refusal));
}

}  // namespace ledger::test
