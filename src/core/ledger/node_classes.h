// Sorts the nodes into classes that have the same hardware and the same counts of it free. A large
// cluster has few classes, so a small job can be placed without looking at each node.
#pragma once

#include <algorithm>
#include <vector>

#include "core/model/bits.h"

namespace ledger {

struct NodeCounts {
    uint32_t shape = 0;
    uint32_t idle_cores = 0;
    uint32_t free_memory = 0;  // MiB
    uint32_t free_gpus = 0;
    bool is_idle = false;

    bool operator==(const NodeCounts&) const = default;
};

// Only the constructor allocates, because the end of a job must not fail.
class NodeClasses {
public:
    enum class Id : uint32_t { kNone = kUnlimited };

    explicit NodeClasses(size_t node_count);
    NodeClasses(NodeClasses&&) = default;
    NodeClasses& operator=(NodeClasses&&) = default;

    void set(NodeIndex node, const NodeCounts& counts) noexcept;

    std::span<const Id> in_use() const { return std::span(ids_).first(used_); }
    const NodeCounts& counts(Id id) const { return at(id).counts; }
    const NodeCounts& counts_of(NodeIndex node) const { return counts(class_of_[node]); }

    // Visits the nodes of a class. `visit` returns false if no node of a higher index is of use.
    template <typename Visit>
    void for_each_node(Id id, Visit visit) const {
        // A large class is found sooner in the table, where the first visit is often the last.
        if (size_t{at(id).size} * kWordBits >= class_of_.size()) {
            auto found = std::find(class_of_.begin(), class_of_.end(), id);
            while (found != class_of_.end() &&
                   visit(static_cast<NodeIndex>(found - class_of_.begin())))
                found = std::find(found + 1, class_of_.end(), id);
            return;
        }
        NodeIndex node = at(id).first;
        for (uint32_t left = at(id).size; left > 0; --left, node = rings_[node].next) visit(node);
    }

private:
    struct Class {
        NodeCounts counts{};
        uint32_t size = 0;
        NodeIndex first = 0;
        uint32_t position = 0;  // in ids_
        Id next_in_bucket = Id::kNone;
    };
    struct Ring {
        NodeIndex previous;
        NodeIndex next;
    };

    const Class& at(Id id) const { return classes_[static_cast<uint32_t>(id)]; }
    Class& at(Id id) { return classes_[static_cast<uint32_t>(id)]; }
    Id& link_to(const NodeCounts& counts) noexcept;
    void remove(NodeIndex node) noexcept;

    std::vector<Id> class_of_;
    std::vector<Ring> rings_;  // the nodes of each class are linked in a ring
    std::vector<Class> classes_;
    std::vector<Id> ids_;  // those in use come first
    uint32_t used_ = 0;
    std::vector<Id> buckets_;
};

}  // namespace ledger
