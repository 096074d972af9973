// What one node has free for one job, under the rules of sharing.
#pragma once

#include <optional>
#include <vector>

#include "core/ledger/view.h"

namespace ledger {

struct AvailableResources {
    const Shape* shape = nullptr;
    CoreMask cores;
    CoreMask partition_cores;  // held by the job's own partition; kept only if that has CPU limits
    Mebibytes memory;
    std::vector<uint64_t> units;  // how much is left of each of the shape's units
    uint32_t gpus = 0;
    bool claimed = false;    // a job here rules out sharing the node with this one
    bool gres_held = false;  // some GRES is in use or reserved

    // Makes all of an idle node available.
    void reset(const Shape& idle, bool with_gres);
    // Takes away GRES that somebody else holds.
    void remove(const GresHold& hold);
    // Reserving a whole device also takes away its shards or MPS shares, and the other way round.
    void reserve(const GresHold& hold);
    // Takes away all but the given GRES of that kind.
    void keep_only(GresKind kind, std::span<const GresHold> holds);
};

class AvailableReader {
public:
    AvailableReader(const Ledger& ledger, const Request& request);

    // Reuses the storage of `avail`. Its units are filled only for requests that involve GRES, or
    // when `with_gres` is set.
    void read(NodeIndex node, const View& view, bool with_gres, AvailableResources& avail);

    const Partition& partition() const { return partition_; }
    // The furthest that this job can go onto other jobs' cores.
    Overlap deepest_overlap() const;
    // The most running jobs that a core can have and still be usable at this overlap. Returns
    // nothing if the ledger's counters cannot tell.
    std::optional<uint32_t> counted_depth(Overlap overlap) const;

private:
    // What a running job means for ours.
    enum class Sharing : uint8_t { kExcludesNode, kHoldsCores, kSharesCores, kSuspendable };

    // A running job that lets ours onto its cores.
    struct Sharer {
        std::span<const uint64_t> words;
        bool same_partition;
        bool is_suspendable;
    };

    bool is_suspendable(const Partition& other) const;
    bool sums_will_do(NodeIndex node, const View& view) const;
    void take_each_job(NodeIndex node, const View& view, AvailableResources& avail);
    Sharing sharing_with(const NodeJob& node_job) const;
    void take_cores(const NodeJob& node_job, JobFate fate, Overlap overlap,
                    AvailableResources& avail);
    void take_crowded_cores(Overlap overlap, AvailableResources& avail);
    template <typename Counts>
    void take_cores_shared_by(uint32_t jobs, Counts counts, AvailableResources& avail);
    void take_gres(NodeIndex node, const View& view, AvailableResources& avail) const;

    const Ledger& ledger_;
    const Request& request_;
    Partition unknown_partition_;
    const std::optional<PartitionId> partition_id_;
    const Partition& partition_;
    const bool can_suspend_;  // whether this job can suspend the jobs of some partition
    std::vector<Sharer> sharers_;
    std::vector<uint64_t> rows_;
};

}  // namespace ledger
