// What the site has and how it is configured: nodes, partitions and policy.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/model/shape.h"

namespace ledger {

// What happens to a partition's jobs when a higher tier wants their cores.
enum class PreemptMode : uint8_t { kOff, kSuspend, kCancel };  // REQUEUE counts as CANCEL.

struct Partition {
    std::string name{};
    uint32_t tier = 0;
    uint32_t jobs_per_core = 1;
    PreemptMode preempt_mode = PreemptMode::kOff;
    uint32_t max_cpus_per_node = kUnlimited;
    uint32_t max_cpus_per_socket = kUnlimited;

    bool limits_cpus() const {
        return max_cpus_per_node != kUnlimited || max_cpus_per_socket != kUnlimited;
    }
};

struct Policy {
    bool gang = false;
    bool preempt_by_partition = false;
    bool spec_cores_first = false;
    bool least_loaded_shared_device = false;
    bool several_shared_devices = false;
    bool topology_optional = false;
    bool plan_on_busy_nodes = false;
    bool one_task_per_core = false;  // CR_ONE_TASK_PER_CORE
    bool minimize_waste = true;
};

class Cluster {
public:
    // Upper bounds on what any one node has.
    struct Largest {
        uint32_t cpus = 1;
        uint32_t threads = 1;
        uint32_t restricted_cores = 0;
    };

    // Every node starts as an empty slot, with no cores.
    explicit Cluster(size_t node_count = 0, Policy policy = {});

    size_t node_count() const { return shape_of_node_.size(); }
    const Policy& policy() const { return policy_; }
    const Largest& largest() const { return largest_; }

    void set_hardware(NodeIndex node, const Hardware& hardware);
    size_t shape_count() const { return shapes_.size(); }
    uint32_t shape_index(NodeIndex node) const { return shape_of_node_[node]; }
    const Shape& shape(NodeIndex node) const { return *shapes_[shape_of_node_[node]]; }
    const Shape& shape_at(uint32_t index) const { return *shapes_[index]; }
    // The most of one GRES that any node has.
    uint64_t most_of(GresKind kind) const;

    void set_partition(const Partition& partition);
    // A name that is not known yet gets a partition that shares nothing.
    PartitionId partition_id(const std::string& name);
    const Partition& partition(PartitionId id) const {
        return partitions_[static_cast<size_t>(id)];
    }
    std::optional<PartitionId> find_partition_id(const std::string& name) const;
    const Partition* find_partition(const std::string& name) const;
    const std::vector<Partition>& partitions() const { return partitions_; }

private:
    uint32_t intern(const Hardware& hardware);

    Policy policy_;
    Largest largest_;
    std::vector<uint32_t> shape_of_node_;
    std::vector<std::shared_ptr<const Shape>> shapes_;
    std::unordered_multimap<uint64_t, uint32_t> shapes_by_hash_;
    std::unordered_map<GresKind, uint64_t> most_of_kind_;
    std::vector<Partition> partitions_;
    std::unordered_map<std::string, PartitionId> partition_ids_;
};

}  // namespace ledger
