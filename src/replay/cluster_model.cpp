#include "replay/cluster_model.h"

#include <map>
#include <set>

#include "conf/text.h"
#include "replay/table.h"

namespace ledger::replay {
namespace {

bool mentions(std::string_view text, std::string_view word) {
    return conf::lower(text).find(word) != std::string::npos;
}

std::string_view setting_of(const conf::Partition& partition, std::string_view key) {
    const conf::Pair* pair = partition.settings.find(key);
    return pair != nullptr ? std::string_view(pair->value) : "";
}

bool is_set(const conf::Partition& partition, std::string_view key) {
    return conf::parse_boolean(setting_of(partition, key)).value_or(false);
}

request::PartitionSettings settings_of(const conf::ClusterConf& site,
                                       const conf::Partition& partition) {
    const std::string_view parameters = site.setting("SelectTypeParameters");
    request::PartitionSettings settings{
        .tracks_memory = parameters.empty() || mentions(parameters, "memory"),
        .least_loaded = mentions(parameters, "cr_lln") || is_set(partition, "LLN")};
    if (mentions(parameters, "cr_cpu")) settings.cr_type = ConsumableResource::kCpu;
    if (mentions(parameters, "cr_socket")) settings.cr_type = ConsumableResource::kSocket;
    if (mentions(setting_of(partition, "OverSubscribe"), "exclusive"))
        settings.oversubscribe = OverSubscribe::kExclusive;
    return settings;
}

// Grows each switch by those below it, a level at a time, so that a loop in the file ends too.
Topology tree_of(const conf::ClusterConf& site) {
    constexpr uint32_t kMostLevels = 16;
    std::map<std::string, Domain> known;
    std::vector<Domain> domains;
    for (uint32_t level = 0; level < kMostLevels; ++level) {
        const std::map<std::string, Domain> lower = known;
        for (const conf::NodeGroup& group : site.switches) {
            const auto is_lower = [&](const std::string& name) { return lower.contains(name); };
            if (is_lower(group.name) ||
                !std::all_of(group.switches.begin(), group.switches.end(), is_lower)) {
                continue;
            }
            std::set<NodeIndex> nodes(group.nodes.begin(), group.nodes.end());
            for (const std::string& name : group.switches) {
                nodes.insert(lower.at(name).nodes.begin(), lower.at(name).nodes.end());
            }
            domains.push_back({level, 0, {nodes.begin(), nodes.end()}});
            known[group.name] = domains.back();
        }
    }
    if (domains.empty()) return {};
    return {Topology::Kind::kTree, std::move(domains), site.nodes.size()};
}

}  // namespace

ClusterModel::ClusterModel(const conf::ClusterConf& site) {
    if (site.nodes.empty()) throw BadInput(site.path, 0, "it has no nodes");
    for (const conf::Node& node : site.nodes) {
        const Shape shape(hardware_.emplace_back(hardware_of(node)));
        cpus_ += uint64_t{shape.cores() - shape.hardware().specialized.count()} * shape.threads();
        gpus_ += shape.gpus();
        weights_.push_back(node.weight);
        features_.push_back(node.features);
    }
    read_partitions(site);
    if (mentions(site.setting("TopologyPlugin"), "tree")) topology_ = tree_of(site);
    topology_optional_ = mentions(site.setting("TopologyParam"), "topooptional");
}

Hardware ClusterModel::hardware_of(const conf::Node& node) {
    const uint64_t cores = mul_sat(node.sockets, node.cores_per_socket);
    if (node.state == "future" || cores == 0 || cores > kMaxCoresPerNode) return {.sockets = 0};
    const uint32_t threads = std::max<uint32_t>(1, node.cpus / cores);
    const uint32_t kept = std::min<uint64_t>(
        cores, std::max<uint64_t>(node.specialized_cores,
                                  divide_up(node.specialized_cpus.size(), threads)));
    Hardware hardware{.sockets = node.sockets,
                      .cores_per_socket = node.cores_per_socket,
                      .threads = threads,
                      .memory = {sub_sat(node.memory_mb, node.specialized_memory_mb)},
                      .specialized = CoreMask::range(cores - kept, kept)};
    Pool pool{.kind = kGpu, .is_gpu = true};
    for (const conf::GresCount& gres : node.gres) {
        if (!conf::same_word(gres.name, "gpu") || gres.count == 0) continue;
        const GresType type = gpu_type(gres.type);
        if (static_cast<size_t>(type) == gpu_types_.size()) {
            gpu_types_.push_back(conf::lower(gres.type));
        }
        pool.units.push_back({type, gres.count});
    }
    if (!pool.units.empty()) hardware.pools.push_back(std::move(pool));
    return hardware;
}

void ClusterModel::read_partitions(const conf::ClusterConf& site) {
    std::multimap<uint64_t, const conf::Partition*, std::greater<>> by_tier;
    for (const conf::Partition& partition : site.partitions) {
        by_tier.emplace(conf::parse_number(setting_of(partition, "PriorityTier")).value_or(1),
                        &partition);
    }
    std::optional<size_t> default_partition;
    for (const auto& [tier, partition] : by_tier) {
        if (is_set(*partition, "Default")) default_partition = partitions_.size();
        partitions_.push_back(
            {partition->name, NodeSet(node_count()), settings_of(site, *partition)});
        for (const size_t node : partition->nodes) partitions_.back().nodes.set(node);
    }
    default_partition_ = default_partition.value_or(partitions_.size());
    if (!default_partition)
        partitions_.push_back({"", NodeSet::all(node_count()), settings_of(site, {})});
}

Cluster ClusterModel::cluster(bool minimize_waste) const {
    Cluster cluster(node_count(),
                    {.topology_optional = topology_optional_, .minimize_waste = minimize_waste});
    for (NodeIndex node = 0; node < node_count(); ++node) {
        cluster.set_hardware(node, hardware_[node]);
    }
    return cluster;
}

GresType ClusterModel::gpu_type(std::string_view name) const {
    const auto found = std::find(gpu_types_.begin(), gpu_types_.end(), conf::lower(name));
    return static_cast<GresType>(found - gpu_types_.begin());
}

}  // namespace ledger::replay
