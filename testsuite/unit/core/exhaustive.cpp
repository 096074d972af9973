#include "unit/core/exhaustive.h"

namespace ledger::test {
namespace {

// Everything that one node can contribute to the job.
class Grants {
public:
    Grants(const NodeChecker& checker, const Request& request)
        : checker_(checker), request_(request) {
        for (size_t want = 0; want < request.gres.size(); ++want) {
            grant_.units.emplace_back(checker.units_left(want).size());
        }
    }

    std::set<Tally> tallies() && {
        vary_cores(0);
        return std::move(tallies_);
    }

private:
    // The open cores of a socket differ only in whether the partition is charged for them already.
    void vary_cores(uint32_t socket) {
        const Shape& shape = checker_.shape();
        if (socket == shape.sockets()) return vary_units(0, 0);
        const CoreMask before = grant_.cores;
        const CoreMask open =
            checker_.open_cores() &
            CoreMask::range(socket * shape.cores_per_socket(), shape.cores_per_socket());
        vary_cores(socket + 1);
        for (const CoreMask& cores :
             {open & checker_.partition_cores(), open - checker_.partition_cores()}) {
            for_each_bit(cores.words(), [&](uint32_t core) {
                grant_.cores.set(core);
                vary_cores(socket + 1);
            });
        }
        grant_.cores = before;
    }

    void vary_units(size_t want, size_t unit) {
        if (want == grant_.units.size()) return vary_cpus();
        if (unit == grant_.units[want].size()) return vary_units(want + 1, 0);
        for (uint64_t amount = 0; amount <= checker_.units_left(want)[unit]; ++amount) {
            grant_.units[want][unit] = amount;
            vary_units(want, unit + 1);
        }
    }

    void vary_cpus() {
        const uint32_t cores = grant_.cores.count();
        const uint32_t most = cores * checker_.shape().threads();
        const uint32_t least = request_.grain == Grain::kCpu ? cores : most;
        for (grant_.cpus = least; grant_.cpus <= most; ++grant_.cpus) {
            grant_.memory = checker_.memory_due(grant_);
            checker_.check(grant_, tallies_);
        }
    }

    const NodeChecker& checker_;
    const Request& request_;
    Grant grant_;
    std::set<Tally> tallies_;
};

// A job that leaves its task count open is not owed more tasks than its nodes and minimum imply.
Request without_spare_tasks(Request request, uint32_t nodes) {
    if (request.tasks + request.tasks_per_node + request.tasks_per_gpu == 0 &&
        request.tasks_by_node.empty()) {
        request.tasks = std::max(request.min_tasks, nodes);
    }
    return request;
}

}  // namespace

std::vector<NodeIndex> find_by_brute_force(const World& world, const Request& request,
                                           const Moment& moment) {
    std::vector<std::set<Tally>> by_node(world.ledger.cluster().node_count());
    uint64_t useful = 0;
    world.nodes.for_each([&](NodeIndex node) {
        const NodeChecker checker(world, request, moment, node);
        by_node[node] = Grants(checker, request).tallies();
        if (!by_node[node].empty()) useful |= bit(node);
    });
    for (uint64_t subset = useful; subset != 0; subset = (subset - 1) & useful) {
        std::vector<NodeIndex> nodes;
        for_each_bit(subset, [&](NodeIndex node) { nodes.push_back(node); });
        if (check_nodes(world, request, moment, nodes) != nullptr) continue;
        std::vector<std::set<Tally>> tallies;
        tallies.reserve(nodes.size());
        for (const NodeIndex node : nodes) tallies.push_back(by_node[node]);
        if (adds_up(without_spare_tasks(request, nodes.size()), tallies)) return nodes;
    }
    return {};
}

}  // namespace ledger::test
