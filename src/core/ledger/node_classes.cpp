#include "core/ledger/node_classes.h"

namespace ledger {

NodeClasses::NodeClasses(size_t node_count)
    : class_of_(node_count, Id::kNone),
      rings_(node_count),
      buckets_(std::bit_ceil(node_count / 2 + 1), Id::kNone) {
    classes_.reserve(node_count);
    ids_.reserve(node_count);
}

void NodeClasses::set(NodeIndex node, const NodeCounts& counts) noexcept {
    if (class_of_[node] != Id::kNone) remove(node);
    Id& id = link_to(counts);
    if (id == Id::kNone) {
        if (used_ == ids_.size()) {
            ids_.push_back(Id{used_});
            classes_.emplace_back();
        }
        id = ids_[used_];
        at(id) = {.counts = counts, .first = node, .position = used_++};
        rings_[node] = {node, node};
    }
    const NodeIndex first = at(id).first;
    const NodeIndex last = rings_[first].previous;
    rings_[node] = {last, first};
    rings_[last].next = rings_[first].previous = node;
    ++at(id).size;
    class_of_[node] = id;
}

// The link that leads to the class with these counts, or that would if there were one.
NodeClasses::Id& NodeClasses::link_to(const NodeCounts& counts) noexcept {
    const uint64_t hash =
        mix(uint64_t{counts.shape} << 32 | counts.idle_cores << 16 | counts.free_gpus,
            counts.free_memory);
    Id* link = &buckets_[hash & (buckets_.size() - 1)];
    while (*link != Id::kNone && at(*link).counts != counts) link = &at(*link).next_in_bucket;
    return *link;
}

void NodeClasses::remove(NodeIndex node) noexcept {
    Class& old = at(class_of_[node]);
    const auto [previous, next] = rings_[node];
    rings_[previous].next = next;
    rings_[next].previous = previous;
    if (old.first == node) old.first = next;
    if (--old.size > 0) return;
    link_to(old.counts) = old.next_in_bucket;
    std::swap(ids_[old.position], ids_[--used_]);
    at(ids_[old.position]).position = old.position;
}

}  // namespace ledger
