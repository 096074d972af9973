// What a topology decides about the choice of nodes. Each has a file in core/topology.
#pragma once

#include <optional>

#include "core/fit/demand.h"
#include "core/select/scope.h"

namespace ledger {

struct Candidate;
class NodeChooser;

using Choice = std::vector<Candidate*>;
using Assignments = std::optional<std::vector<NodeAssignment>>;

// Some candidates, and the rules that any choice among them must keep.
struct Region {
    std::vector<Choice> groups;  // the nodes of each leaf switch or block
    uint32_t min_nodes = 0;
    uint32_t most_groups = kUnlimited;
    uint32_t nodes_per_group = 0;  // if set, no more groups than would hold the job at this size
    uint32_t segment_size = 1;     // each group gives a multiple of this
    std::pair<NodeIndex, NodeIndex> used_in_full{};  // the first of these nodes, and the end

    bool has_rules() const {
        return most_groups < groups.size() || nodes_per_group != 0 || segment_size > 1;
    }
    bool needs(NodeIndex node) const {
        return node >= used_in_full.first && node < used_in_full.second;
    }
};

// A strategy has no state, so one object serves every decision.
class TopologyStrategy {
public:
    // Whether the job must keep within switches, blocks or the like.
    virtual bool confines(const Request& request, const Policy& policy) const = 0;
    // Whether a job that names a range of nodes gets the fewest, and not as many as there are.
    virtual bool takes_fewest_nodes(const Scope& /*scope*/) const { return false; }
    // Whether --exclusive=topo keeps other jobs out of the lowest domains that the job uses.
    virtual bool has_exclusive_domains() const { return false; }
    // Chooses the best connected of `nodes`, which are sorted by index and together have enough
    // capacity. It must find a placement if a region without rules has one.
    virtual Assignments choose(NodeChooser& chooser, const Choice& nodes) const = 0;
    // Every placement that the topology allows lies in one of these. None stands for --contiguous.
    virtual std::vector<Region> regions(NodeChooser& chooser, const Choice& nodes) const = 0;

protected:
    ~TopologyStrategy() = default;
};

// Defined in core/topology/strategies.cpp.
const TopologyStrategy& strategy_of(const Topology& topology);

}  // namespace ledger
