// The circumstances of one decision.
#pragma once

#include "core/fit/available.h"
#include "core/model/topology.h"

namespace ledger {

// What only the caller knows about a node. It is asked only about nodes that might serve.
class NodeContext {
public:
    virtual ~NodeContext() = default;

    // Nodes of a lower value are used first: weight, health and power state. Below 2^62.
    virtual uint64_t precedence(NodeIndex /*node*/) const { return 0; }
    // The end of the node's last promise to a waiting job that is over by `time`.
    virtual Time promised_until(NodeIndex /*node*/, Time /*time*/) const { return kAlways; }
    // Takes reserved cores and GRES out of a vacancy, and says whether there were any.
    virtual bool withhold(NodeIndex /*node*/, const View& /*view*/,
                          AvailableResources& /*vacancy*/) const {
        return false;
    }
};

struct Scope {
    const Ledger& ledger;
    const Topology& topology;
    const NodeContext& context;
    NodeSet nodes;  // the job may use no others
    Time now;
};

}  // namespace ledger
