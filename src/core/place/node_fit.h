// Whether a share of a job fits one node. CPUs, memory and GRES are solved together.
#pragma once

#include "core/place/demand.h"
#include "core/place/gres_supply.h"

namespace ledger {

// What a share is charged for.
struct Footprint {
    uint32_t cores = 0;
    uint32_t cpus = 0;
    uint32_t gpus = 0;
    Mebibytes memory{};

    bool operator==(const Footprint&) const = default;
};

// A proof that a share fits: any cores that keep within it will do.
struct Layout {
    Footprint footprint;
    std::vector<uint32_t> room;     // for each socket, the most cores to take
    std::vector<uint32_t> taken;    // and the least
    std::vector<uint64_t> granted;  // for each of the shape's units
};

// Made once for a decision and moved from node to node, so that it allocates nothing for each.
class NodeFit {
public:
    NodeFit(const Request& request, const Partition& partition, const Policy& policy);

    // The vacancy must outlive the calls that follow.
    void move_to(const Vacancy& vacancy);

    Refusal check(const Share& share) { return check(share, share); }
    // Lets binding count on the CPUs and devices of the larger share `reach`. That answer only
    // gets worse as `share` grows, so it can be bisected, and it never refuses what fits.
    Refusal check(const Share& share, const Share& reach);
    // The work done so far, in steps of about a tenth of a microsecond.
    uint64_t effort() const { return effort_; }
    // Of the last check that passed.
    const Footprint& footprint() const { return layout_.footprint; }

    // The best layout of a share that fits, with its devices beside its cores where they can be.
    const Layout& lay_out(const Share& share);

    // The tasks that the cores of a share have room for, whether it asks for them or not.
    uint64_t tasks_paid_for(const Share& share) const;
    uint32_t cores_per_task() const;
    uint32_t tasks_per_core() const;
    uint32_t free_cpus() const { return free_cores_ * shape_->threads(); }
    CoreMask free_cores() const { return rationed_ ? ration_ : vacancy_->cores & usable_; }

private:
    // What a share asks of a node, before any socket is chosen.
    struct Load {
        uint64_t tasks = 0;
        uint64_t cpus = 0;
        uint64_t cores = 0;
        uint64_t gpus = 0;
        Mebibytes gres_memory{};
    };

    void adapt_to(const Shape& shape);
    void apply_partition_limits();
    void count_room();
    Refusal standing_refusal() const;
    Load load_of(const Share& share, uint32_t sockets) const;
    Refusal check_gres(const Share& share) const;
    Refusal fit_whole_node(const Load& load);
    Refusal charge(const Load& load, uint64_t cores);
    Mebibytes memory_for(const Load& load, uint64_t cpus) const;

    // In node_fit_sockets.cpp.
    Refusal fit_anywhere(const Load& load);
    void order_sockets();
    Refusal fit_per_socket(const Share& share, bool polish);
    Refusal fit_on_sockets(const Share& share, std::span<const uint32_t> sockets, bool polish);
    bool grant_by_socket(std::span<const uint32_t> sockets, bool polish);
    bool grant_rest(uint64_t zones, const Share& share, uint32_t sockets, bool polish);
    Refusal fill_sockets(const Load& load);
    bool seat_tasks_by_socket(uint64_t tasks);
    uint64_t take_whole_sockets(uint64_t cores);

    // In node_fit_zones.cpp.
    void count_zones();
    std::pair<uint32_t, uint32_t> zone_counts(const Share& share, const Share& reach);
    uint64_t zones_if_stocked(uint64_t rows) const;
    template <typename Visit>
    bool any_zone_set(uint32_t count, Visit visit) const;
    Refusal bound_by_counts(const Share& share, const Share& reach, const Load& load);
    Refusal fit_bound(const Share& share, bool polish);
    Refusal fit_in_zones(uint64_t zones, const Share& share, bool polish);
    bool grant_near(uint64_t zones, const Share& share, bool polish);

    const Request& request_;
    const Partition& partition_;
    const Policy& policy_;
    bool per_socket_gres_;
    bool sockets_matter_;

    // Follows from the shape.
    const Shape* shape_ = nullptr;
    CoreMask usable_;
    uint32_t usable_count_ = 0;
    uint32_t threads_ = 1;       // of each core that the job may use
    uint32_t task_threads_ = 1;  // of those, how many its tasks fill
    uint64_t task_width_ = 1;    // CPUs that a task uses up
    bool has_bound_gres_ = false;
    std::vector<GresSupply> supplies_;

    // Follows from the vacancy.
    const Vacancy* vacancy_ = nullptr;
    uint32_t free_cores_ = 0;
    uint64_t cpu_allowance_ = kUnlimited;
    bool rationed_ = false;
    CoreMask ration_;  // if rationed, the free cores that keep the partition within its limits
    Refusal refusal_ = Refusal::kNone;
    bool room_counted_ = false;
    std::vector<uint32_t> room_;
    bool sockets_ordered_ = false;
    std::vector<uint32_t> socket_order_;
    bool zones_counted_ = false;
    std::vector<uint32_t> live_zones_;
    std::vector<uint64_t> zone_stock_;  // a row for each live zone: each want's units, then cores
    std::vector<uint64_t> best_stock_;  // for each of those columns, the sums of its best rows

    Layout layout_;
    uint64_t effort_ = 0;
    std::vector<uint64_t> zone_needs_;
    std::vector<uint32_t> chosen_sockets_;
};

}  // namespace ledger
