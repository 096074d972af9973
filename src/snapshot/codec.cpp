// The payload is decimal numbers and LENGTH:TEXT strings, each followed by a space. A list starts
// with its length. fields() gives the order for reading and writing alike; any change to it is a
// new format.
#include "snapshot/codec.h"

#include <charconv>
#include <stdexcept>

#include "snapshot/validate.h"

namespace ledger::snapshot {
namespace {

template <typename T, typename Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;
template <typename T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

struct AnyField {
    template <typename T>
    operator T() const;
};

// The most values that a plain struct can be initialized with.
template <typename T, typename... Counted>
constexpr size_t field_count() {
    if constexpr (requires { T{Counted{}..., AnyField{}}; }) {
        return field_count<T, Counted..., AnyField>();
    } else {
        return sizeof...(Counted);
    }
}

template <typename T>
void all_of(auto& io, T& /*whole*/, auto&... parts) {
    static_assert(sizeof...(parts) == field_count<std::remove_const_t<T>>(),
                  "The snapshot leaves out a field. List it, and raise the format's version.");
    io(parts...);
}

void fields(auto& io, Is<Time> auto& x) { all_of(io, x, x.seconds); }
void fields(auto& io, Is<Mebibytes> auto& x) { all_of(io, x, x.count); }
void fields(auto& io, Is<Unit> auto& x) {
    all_of(io, x, x.type, x.amount, x.sockets, x.restricted_cores);
}
void fields(auto& io, Is<GresHold> auto& x) { all_of(io, x, x.kind, x.type, x.devices, x.amount); }
void fields(auto& io, Is<Domain> auto& x) { all_of(io, x, x.level, x.size, x.nodes); }
void fields(auto& io, Is<Running> auto& x) { all_of(io, x, x.user, x.record); }
void fields(auto& io, Is<Pool> auto& x) {
    all_of(io, x, x.kind, x.style, x.units, x.is_gpu, x.consumable, x.one_device_at_a_time,
           x.parts_of, x.withheld, x.links);
}
void fields(auto& io, Is<Hardware> auto& x) {
    all_of(io, x, x.sockets, x.cores_per_socket, x.threads, x.memory, x.specialized, x.gpu_only,
           x.pools, x.boards);
}
void fields(auto& io, Is<Policy> auto& x) {
    all_of(io, x, x.gang, x.preempt_by_partition, x.spec_cores_first, x.least_loaded_shared_device,
           x.several_shared_devices, x.topology_optional, x.plan_on_busy_nodes, x.one_task_per_core,
           x.minimize_waste);
}
void fields(auto& io, Is<Partition> auto& x) {
    all_of(io, x, x.name, x.tier, x.jobs_per_core, x.preempt_mode, x.max_cpus_per_node,
           x.max_cpus_per_socket);
}
void fields(auto& io, Is<GresWant> auto& x) {
    all_of(io, x, x.kind, x.type, x.is_gpu, x.per_job, x.per_node, x.per_socket, x.per_task,
           x.cpus_per_unit, x.memory_per_unit);
}
void fields(auto& io, Is<Request> auto& x) {
    all_of(io, x, x.partition, x.oversubscribe, x.cr_type, x.whole_node, x.whole_block, x.min_nodes,
           x.max_nodes, x.wanted_nodes, x.node_counts, x.required, x.contiguous, x.order,
           x.max_switches, x.switch_wait_ends, x.segment_size, x.tasks, x.min_tasks,
           x.tasks_per_node, x.tasks_per_socket, x.tasks_per_core, x.tasks_per_gpu, x.tasks_by_node,
           x.overcommit, x.node_spread, x.plane_size, x.socket_spread, x.socket_spread_chosen,
           x.cpus_per_task, x.min_cpus_per_node, x.max_cpus, x.min_sockets, x.min_cores_per_socket,
           x.threads_per_core, x.specialized_cores, x.specialized_threads, x.memory_basis, x.memory,
           x.gres, x.enforce_binding, x.one_task_per_device);
}
void fields(auto& io, Is<Record> auto& x) {
    all_of(io, x, x.id, x.partition, x.oversubscribe, x.whole_node, x.whole_block, x.suspended,
           x.names_hardware, x.end, x.allocation);
}
void fields(auto& io, Is<Node> auto& x) {
    all_of(io, x, x.name, x.state, x.features, x.available, x.hardware, x.weight, x.suspicion);
}
void fields(auto& io, Is<PartitionInfo> auto& x) {
    all_of(io, x, x.partition, x.nodes, x.is_default, x.defaults, x.cpus_per_gpu, x.memory_per_gpu);
}
void fields(auto& io, Is<PendingJob> auto& x) {
    all_of(io, x, x.id, x.user, x.request, x.nodes, x.meets_reservations);
}
void fields(auto& io, Is<Statistics::Mode> auto& x) {
    static_assert(field_count<Statistics::Mode>() == 4);
    io(x.placed, x.refused, x.nanoseconds);
    for (auto& count : x.latency) io(count);
}
void fields(auto& io, Is<Statistics> auto& x) {
    static_assert(field_count<Statistics>() == 6);
    for (auto& mode : x.modes) io(mode);
    io(x.refusals, x.guard_hits, x.failed_audits, x.snapshot_nanoseconds, x.controller_nanoseconds);
}
void fields(auto& io, Is<Snapshot> auto& x) {
    all_of(io, x, x.taken, x.interval, x.anonymous, x.policy, x.hardware, x.nodes, x.partitions,
           x.network, x.domains, x.gres_names, x.type_names, x.running, x.waiting, x.statistics);
}

class Writer {
public:
    explicit Writer(size_t likely_bytes) { text_.reserve(likely_bytes); }
    void operator()(const auto&... values) { (put(values), ...); }
    std::string take() { return std::move(text_); }

private:
    void number(uint64_t value, char end) {
        std::array<char, 21> digits{};
        char* last = std::to_chars(digits.data(), &digits.back(), value).ptr;
        *last++ = end;
        text_.append(digits.data(), last);
    }
    void list(const auto& items) {
        put(items.size());
        for (const auto& item : items) put(item);
    }
    // Sets of nodes are mostly long runs of one word.
    void runs(std::span<const uint64_t> words) {
        while (!words.empty() && words.back() == 0) words = words.first(words.size() - 1);
        put(words.size());
        for (size_t first = 0, end = 0; first < words.size(); first = end) {
            while (end < words.size() && words[end] == words[first]) ++end;
            (*this)(end - first, words[first]);
        }
    }

    template <typename T>
    void put(const T& value) {
        if constexpr (Scalar<T>) {
            number(static_cast<uint64_t>(value), ' ');
        } else {
            fields(*this, value);
        }
    }
    void put(const std::string& text) {
        number(text.size(), ':');
        text_.append(text).push_back(' ');
    }
    template <typename T>
    void put(const std::vector<T>& items) {
        list(items);
    }
    template <typename Key, typename Value>
    void put(const std::map<Key, Value>& items) {
        list(items);
    }
    template <typename First, typename Second>
    void put(const std::pair<First, Second>& pair) {
        (*this)(pair.first, pair.second);
    }
    void put(const CoreMask& cores) { runs(cores.words()); }
    void put(const NodeSet& nodes) { runs(nodes.words()); }
    void put(const Allocation& allocation) {
        put(allocation.size());
        for (size_t i = 0; i < allocation.size(); ++i) {
            (*this)(allocation[i].node, allocation[i].cpus, allocation[i].memory);
            runs(allocation.core_words(i));
            list(allocation.gres(i));
        }
    }

    std::string text_;
};

void require(bool condition, const char* otherwise) {
    if (!condition) throw std::runtime_error(otherwise);
}

class Reader {
public:
    explicit Reader(std::string_view text) : rest_(text) {}
    void operator()(auto&... values) { (get(values), ...); }
    bool done() const { return rest_.empty(); }

private:
    uint64_t number(char end = ' ') {
        uint64_t value = 0;
        const auto [last, error] = std::from_chars(rest_.begin(), rest_.end(), value);
        require(error == std::errc{} && last != rest_.end() && *last == end, "a number is missing");
        rest_.remove_prefix(last - rest_.begin() + 1);
        return value;
    }
    size_t length(char end = ' ') {
        const uint64_t value = number(end);
        require(value < rest_.size() || value == 0, "a list is longer than the file");
        return value;
    }
    std::vector<uint64_t> runs(size_t most) {
        const uint64_t size = number();
        require(size <= most, "a set is too large");
        std::vector<uint64_t> words;
        while (words.size() < size) {
            const uint64_t count = number();
            require(count <= size - words.size(), "a set is longer than it says");
            words.insert(words.end(), count, number());
        }
        return words;
    }

    template <typename T>
    void get(T& value) {
        if constexpr (Scalar<T>) {
            const uint64_t read = number();
            value = static_cast<T>(read);
            require(static_cast<uint64_t>(value) == read, "a number is too large");
        } else {
            fields(*this, value);
        }
    }
    void get(std::string& text) {
        const size_t size = length(':');
        require(rest_.substr(size).starts_with(' '), "a text is longer than it says");
        text = rest_.substr(0, size);
        rest_.remove_prefix(size + 1);
    }
    template <typename T>
    void get(std::vector<T>& items) {
        for (size_t left = length(); left > 0; --left) get(items.emplace_back());
    }
    template <typename Key, typename Value>
    void get(std::map<Key, Value>& items) {
        for (size_t left = length(); left > 0; --left) {
            Key key{};
            get(key);
            get(items[key]);
        }
    }
    template <typename First, typename Second>
    void get(std::pair<First, Second>& pair) {
        (*this)(pair.first, pair.second);
    }
    void get(CoreMask& cores) { cores = CoreMask(runs(CoreMask::kWords)); }
    void get(NodeSet& nodes) {
        constexpr size_t kMostNodes = size_t{1} << 22;
        const std::vector<uint64_t> words = runs(words_for(kMostNodes));
        nodes = NodeSet(words.size() * kWordBits);
        std::copy(words.begin(), words.end(), nodes.words().begin());
    }
    void get(Allocation& allocation) {
        for (size_t left = length(); left > 0; --left) {
            Holding holding;
            CoreMask cores;
            std::vector<GresHold> gres;
            (*this)(holding.node, holding.cpus, holding.memory, cores, gres);
            require(allocation.size() == 0 || holding.node > allocation.holdings().back().node,
                    "a job's nodes are out of order");
            allocation.add(holding.node, holding.cpus, holding.memory, cores, gres);
        }
    }

    std::string_view rest_;
};

}  // namespace

std::string encode(const Snapshot& snapshot) {
    // Each time that the text outgrows its buffer, the old one stays resident.
    constexpr size_t kBytesPerEntry = 160;
    Writer writer(kBytesPerEntry * (snapshot.nodes.size() + snapshot.running.size()));
    writer(snapshot);
    return writer.take();
}

Snapshot decode(std::string_view payload) {
    Snapshot snapshot;
    Reader reader(payload);
    reader(snapshot);
    require(reader.done(), "something follows its end");
    validate(snapshot);
    return snapshot;
}

}  // namespace ledger::snapshot
