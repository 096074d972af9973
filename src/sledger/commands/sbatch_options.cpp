#include "sledger/commands/sbatch_options.h"

#include <map>

#include "conf/hostlist.h"
#include "conf/text.h"

namespace ledger::sledger {
namespace {

using conf::quote;
using snapshot::PartitionInfo;

struct Option {
    std::string_view name;
    char letter = 0;
    bool takes_value = true;
};

constexpr Option kOptions[] = {{"constraint", 'C'},
                               {"contiguous", 0, false},
                               {"cpus-per-gpu"},
                               {"cpus-per-task", 'c'},
                               {"exclude", 'x'},
                               {"exclusive", 0, false},
                               {"gpus", 'G'},
                               {"gpus-per-node"},
                               {"gpus-per-socket"},
                               {"gpus-per-task"},
                               {"gres"},
                               {"gres-flags"},
                               {"mem"},
                               {"mem-per-cpu"},
                               {"mem-per-gpu"},
                               {"mincpus"},
                               {"nodelist", 'w'},
                               {"nodes", 'N'},
                               {"ntasks", 'n'},
                               {"ntasks-per-core"},
                               {"ntasks-per-gpu"},
                               {"ntasks-per-node"},
                               {"ntasks-per-socket"},
                               {"oversubscribe", 's', false},
                               {"partition", 'p'},
                               {"sockets-per-node"},
                               {"spread-job", 0, false},
                               {"threads-per-core"},
                               // These have no bearing on where there is room.
                               {"account", 'A'},
                               {"chdir", 'D'},
                               {"comment"},
                               {"error", 'e'},
                               {"export"},
                               {"job-name", 'J'},
                               {"mail-type"},
                               {"mail-user"},
                               {"output", 'o'},
                               {"qos", 'q'},
                               {"time", 't'},
                               {"wrap"}};

class Given {
public:
    explicit Given(const std::vector<std::string>& words) {
        for (size_t i = 0; i < words.size(); ++i) {
            const std::string& word = words[i];
            if (!word.starts_with('-')) {
                throw Misuse(quote(word) +
                             " is not an option; sledger try reads no script, so give its #SBATCH "
                             "options here");
            }
            const bool is_long = word.starts_with("--");
            const size_t end = std::min(is_long ? word.find('=') : 2, word.size());
            const Option option = find(word.substr(0, end));
            std::string& value = values_[option.name];
            value = word.substr(std::min(word.size(), end + (is_long ? 1 : 0)));
            if (!option.takes_value && !value.empty()) reject(option.name, "no value");
            if (!option.takes_value || end < word.size()) continue;
            if (++i == words.size()) throw Misuse(word + " needs a value");
            value = words[i];
        }
    }

    bool has(std::string_view name) const { return values_.contains(name); }
    std::string text(std::string_view name) const { return has(name) ? values_.at(name) : ""; }

    [[noreturn]] void reject(std::string_view name, const std::string& expected) const {
        throw Misuse("--" + std::string(name) + " takes " + expected + ", not " +
                     quote(text(name)));
    }

    uint32_t count_in(std::string_view name, std::string_view digits) const {
        const auto count = conf::parse_number(digits);
        if (!count || *count == 0 || *count > INT32_MAX) reject(name, "a count from 1");
        return *count;
    }
    // 0 if it is not given.
    uint32_t count(std::string_view name) const {
        return has(name) ? count_in(name, text(name)) : 0;
    }

    Mebibytes size(std::string_view name) const {
        std::string value = conf::lower(text(name));
        if (value.ends_with('b')) value.pop_back();
        const auto bytes =
            conf::parse_scaled_number(conf::parse_number(value) ? value + 'm' : value);
        if (!bytes) reject(name, "a size such as 500M or 16G");
        return {divide_up(*bytes, uint64_t{1} << 20)};
    }

private:
    static Option find(const std::string& spelled) {
        for (const Option& option : kOptions) {
            if (spelled == "--" + std::string(option.name) ||
                (option.letter != 0 && spelled == std::string{'-', option.letter})) {
                return option;
            }
        }
        throw Misuse(
            quote(spelled) +
            " is not an option that sledger try models; sbatch --test-only takes them all");
    }

    std::map<std::string_view, std::string> values_;
};

template <typename Id>
Id id_of(const std::map<Id, std::string>& names, const std::string& name, const char* what) {
    for (const auto& [id, known] : names) {
        if (conf::same_word(known, name)) return id;
    }
    throw Misuse(std::string("no node has the ") + what + ' ' + quote(name));
}

uint64_t take_count(std::vector<std::string>& parts) {
    if (parts.size() < 2) return 1;
    const auto count = conf::parse_scaled_number(parts.back());
    if (count) parts.pop_back();
    return count.value_or(1);
}

// Each item is NAME[:TYPE][:COUNT], where `prefix` may supply the name.
void add_gres(const LoadedSnapshot& loaded, const Given& given, std::string_view option,
              const std::string& prefix, uint64_t GresWant::*field, Request& request) {
    for (const std::string& item : conf::split(given.text(option))) {
        std::vector<std::string> parts = conf::split(prefix + item, ':');
        const uint64_t count = take_count(parts);
        if (parts.empty() || parts.size() > 2) given.reject(option, "a model and a count");
        if (count == 0) continue;
        GresWant want{.kind = id_of(loaded.snapshot().gres_names, parts[0], "GRES"),
                      .is_gpu = conf::same_word(parts[0], "gpu")};
        if (parts.size() == 2) want.type = id_of(loaded.snapshot().type_names, parts[1], "model");
        auto same = std::ranges::find_if(request.gres, [&](const GresWant& known) {
            return known.kind == want.kind && known.type == want.type;
        });
        if (same == request.gres.end()) same = request.gres.insert(same, want);
        (*same).*field = count;
    }
}

void read_gres(const LoadedSnapshot& loaded, const Given& given, const PartitionInfo& part,
               Request& request) {
    add_gres(loaded, given, "gres", "", &GresWant::per_node, request);
    add_gres(loaded, given, "gpus", "gpu:", &GresWant::per_job, request);
    add_gres(loaded, given, "gpus-per-node", "gpu:", &GresWant::per_node, request);
    add_gres(loaded, given, "gpus-per-socket", "gpu:", &GresWant::per_socket, request);
    add_gres(loaded, given, "gpus-per-task", "gpu:", &GresWant::per_task, request);
    if (given.has("cpus-per-gpu") && given.has("cpus-per-task")) {
        throw Misuse("--cpus-per-gpu and --cpus-per-task exclude each other");
    }
    for (GresWant& want : request.gres) {
        if (!want.is_gpu) continue;
        if (!given.has("cpus-per-task") && !given.has("ntasks-per-gpu"))
            want.cpus_per_unit = part.cpus_per_gpu;
        if (given.has("cpus-per-gpu")) want.cpus_per_unit = given.count("cpus-per-gpu");
        want.memory_per_unit =
            given.has("mem-per-gpu") ? given.size("mem-per-gpu") : part.memory_per_gpu;
    }
    request.enforce_binding = given.text("gres-flags") == "enforce-binding";
    if (given.has("gres-flags") && !request.enforce_binding) {
        given.reject("gres-flags", "only enforce-binding here");
    }
}

void read_memory(const Given& given, Request& request) {
    constexpr std::array kWays{"mem", "mem-per-cpu", "mem-per-gpu"};
    if (std::ranges::count_if(kWays, [&](const char* way) { return given.has(way); }) > 1) {
        throw Misuse("--mem, --mem-per-cpu and --mem-per-gpu exclude each other");
    }
    if (request.memory_basis == MemoryBasis::kNone) return;
    if (given.has("mem") || given.has("mem-per-cpu")) {
        request.memory = given.size(given.has("mem") ? "mem" : "mem-per-cpu");
        request.memory_basis = given.has("mem") ? MemoryBasis::kPerNode : MemoryBasis::kPerCpu;
        if (request.memory.count == 0) request.memory_basis = MemoryBasis::kWholeNode;
    } else if (std::ranges::any_of(request.gres,
                                   [](auto& want) { return want.memory_per_unit.count != 0; })) {
        request.memory_basis = MemoryBasis::kPerGres;
    }
}

void read_tasks(const Given& given, Request& request) {
    request.tasks = given.count("ntasks");
    request.cpus_per_task = std::max(1U, given.count("cpus-per-task"));
    request.tasks_per_node = given.count("ntasks-per-node");
    request.tasks_per_socket = given.count("ntasks-per-socket");
    if (given.has("ntasks-per-core")) request.tasks_per_core = given.count("ntasks-per-core");
    request.tasks_per_gpu = given.count("ntasks-per-gpu");
    request.min_cpus_per_node = given.count("mincpus");
    // slurmctld asks each node for the CPUs of that many tasks, even if it is to have fewer.
    if (request.tasks > 1) {
        const uint64_t cpus = mul_sat(request.tasks_per_node, request.cpus_per_task);
        request.min_cpus_per_node =
            std::clamp<uint64_t>(cpus, request.min_cpus_per_node, kUnlimited);
    }
    request.min_sockets = given.count("sockets-per-node");
    request.threads_per_core = given.count("threads-per-core");
    if (request.tasks_per_gpu != 0 && !request.wants_gpus()) {
        throw Misuse("--ntasks-per-gpu needs a number of GPUs here");
    }
    for (const GresWant& want : request.gres) {
        if (request.tasks == 0 && want.per_task != 0) request.tasks = want.per_job / want.per_task;
    }
}

NodeSet nodes_named(const LoadedSnapshot& loaded, const Given& given, std::string_view option) {
    NodeSet nodes(loaded.snapshot().nodes.size());
    if (!given.has(option)) return nodes;
    const auto names = conf::expand_hosts(given.text(option));
    if (!names) given.reject(option, "a list of nodes");
    std::map<std::string_view, NodeIndex> indexes;
    NodeIndex index = 0;
    for (const snapshot::Node& node : loaded.snapshot().nodes) indexes.emplace(node.name, index++);
    for (const std::string& name : *names) {
        const auto node = indexes.find(name);
        if (node == indexes.end()) throw Misuse("there is no node " + quote(name));
        nodes.set(node->second);
    }
    return nodes;
}

void read_nodes(const LoadedSnapshot& loaded, const Given& given, Request& request) {
    request.required = nodes_named(loaded, given, "nodelist");
    request.min_nodes = request.wanted_nodes = std::max(1U, request.required.count());
    request.contiguous = given.has("contiguous");
    if (given.has("nodes")) {
        const std::string range = given.text("nodes");
        const size_t dash = range.find('-');
        request.min_nodes = given.count_in("nodes", range.substr(0, dash));
        request.max_nodes = given.count_in("nodes", range.substr(dash + 1));
        if (request.min_nodes > request.max_nodes) given.reject("nodes", "the smaller count first");
        if (request.tasks != 0) request.min_nodes = std::min(request.min_nodes, request.tasks);
        // As the plugin has it: for a total of GPUs, a range of nodes is only a limit.
        request.wanted_nodes = given.has("gpus") ? request.min_nodes : request.max_nodes;
    }
    if (given.has("spread-job")) {
        request.order = NodeOrder::kSpread;
        request.node_spread = NodeSpread::kCyclic;
        if (request.tasks != 0) request.wanted_nodes = request.max_nodes;
    }
    request.whole_node |= given.has("exclusive");
}

bool meets_constraint(const Given& given, const snapshot::Node& node) {
    const std::string constraint = given.text("constraint");
    const bool any = constraint.find('|') != std::string::npos;
    if (constraint.find_first_of(any ? "&,*[(" : "*[(") != std::string::npos) {
        given.reject("constraint", "features joined by either & or | here");
    }
    std::vector<std::string> features;
    for (const std::string& part : conf::split(constraint, any ? '|' : '&')) {
        for (std::string& feature : conf::split(part)) features.push_back(std::move(feature));
    }
    const auto is_there = [&](const std::string& name) {
        return conf::list_has(node.features, name);
    };
    return any ? std::ranges::any_of(features, is_there) : std::ranges::all_of(features, is_there);
}

snapshot::PendingJob imagine_in(const LoadedSnapshot& loaded, const Given& given,
                                const PartitionInfo& part) {
    snapshot::PendingJob job{.request = part.defaults,
                             .nodes = NodeSet(loaded.snapshot().nodes.size())};
    read_gres(loaded, given, part, job.request);
    read_memory(given, job.request);
    read_tasks(given, job.request);
    read_nodes(loaded, given, job.request);
    if (given.has("oversubscribe") && part.partition.jobs_per_core > 1) {
        job.request.oversubscribe = OverSubscribe::kYes;
    }
    const NodeSet excluded = nodes_named(loaded, given, "exclude");
    nodes_of_partition(loaded, part.partition.name).for_each([&](NodeIndex node) {
        if (!excluded.test(node) && meets_constraint(given, loaded.snapshot().nodes[node])) {
            job.nodes.set(node);
        }
    });
    return job;
}

}  // namespace

std::vector<snapshot::PendingJob> imagine_job(const LoadedSnapshot& loaded,
                                              const std::vector<std::string>& words) {
    const Given given(words);
    std::vector<std::string> names = conf::split(given.text("partition"));
    for (const PartitionInfo& part : loaded.snapshot().partitions) {
        if (names.empty() && part.is_default) names.push_back(part.partition.name);
    }
    if (names.empty()) throw Misuse("there is no default partition; name one with --partition");
    std::vector<snapshot::PendingJob> jobs;
    for (const std::string& name : names) {
        const PartitionInfo* part = loaded.find_partition(name);
        if (part == nullptr) throw Misuse("there is no partition " + quote(name));
        jobs.push_back(imagine_in(loaded, given, *part));
    }
    return jobs;
}

}  // namespace ledger::sledger
