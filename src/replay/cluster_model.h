// A site's configuration, in the terms of the core.
#pragma once

#include "conf/cluster_conf.h"
#include "core/select/scope.h"
#include "request/job_options.h"

namespace ledger::replay {

constexpr GresKind kGpu{1};

// A partition, with what the replay needs to queue its jobs.
struct PartitionModel {
    std::string name;
    NodeSet nodes;
    request::PartitionSettings settings;
};

class ClusterModel : public NodeContext {
public:
    explicit ClusterModel(const conf::ClusterConf& site);

    uint64_t precedence(NodeIndex node) const override { return weights_[node]; }

    size_t node_count() const { return hardware_.size(); }
    uint64_t cpus() const { return cpus_; }
    uint64_t gpus() const { return gpus_; }
    const Topology& topology() const { return topology_; }
    // Highest tier first.
    const std::vector<PartitionModel>& partitions() const { return partitions_; }
    size_t default_partition() const { return default_partition_; }

    Cluster cluster(bool minimize_waste) const;
    // A type that no node has gets a value that no node has.
    GresType gpu_type(std::string_view name) const;
    const std::vector<std::string>& features(NodeIndex node) const { return features_[node]; }

private:
    Hardware hardware_of(const conf::Node& node);
    void read_partitions(const conf::ClusterConf& site);

    std::vector<Hardware> hardware_;
    std::vector<uint32_t> weights_;
    std::vector<std::vector<std::string>> features_;
    std::vector<std::string> gpu_types_{""};
    std::vector<PartitionModel> partitions_;
    size_t default_partition_ = 0;
    Topology topology_;
    bool topology_optional_ = false;
    uint64_t cpus_ = 0;
    uint64_t gpus_ = 0;
};

}  // namespace ledger::replay
