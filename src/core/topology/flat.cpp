// No topology. Slurm then treats the nodes as a line, in the order of its node table.
#include "core/select/chooser.h"
#include "core/topology/strategies.h"

namespace ledger {
namespace {

class FlatStrategy final : public TopologyStrategy {
public:
    bool confines(const Request&, const Policy&) const override { return false; }

    Assignments choose(NodeChooser& chooser, const Choice& nodes) const override {
        return chooser.request().contiguous ? chooser.pick_contiguous(nodes)
                                            : chooser.pick_in_line(nodes);
    }

    std::vector<Region> regions(NodeChooser& chooser, const Choice& nodes) const override {
        if (chooser.request().contiguous) return {};
        return {{.groups = {nodes}}};
    }
};

}  // namespace

const TopologyStrategy& flat_strategy() {
    static constexpr FlatStrategy kStrategy;
    return kStrategy;
}

}  // namespace ledger
