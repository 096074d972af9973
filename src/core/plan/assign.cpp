#include "core/plan/assign.h"

#include <cmath>
#include <stdexcept>
#include <tuple>

namespace ledger {
namespace {

bool keeps_tasks_whole(const Request& request) {
    return request.socket_spread == SocketSpread::kCyclic || !request.socket_spread_chosen;
}

// As under stock, multi-CPU tasks fill one socket before the next, unless the user asks for cyclic.
bool takes_sockets_in_turn(const Request& request) {
    return request.socket_spread != SocketSpread::kBlock &&
           (request.socket_spread_chosen || request.cpus_per_task == 1);
}

// Decides how many cores come from each socket of one node.
class SocketDistributor {
public:
    SocketDistributor(const NodeEvaluator& evaluator, const NodeFit& fit, const Layout& layout)
        : request_(evaluator.request()),
          shape_(fit.shape()),
          layout_(layout),
          chunk_(keeps_tasks_whole(request_) ? fit.cores_per_task() : 1),
          taken_(layout.taken),
          left_(layout.footprint.cores - total_of(taken_)),
          near_(shape_.sockets()),
          free_gpus_(shape_.sockets()) {
        const Ledger& ledger = evaluator.scope().ledger;
        cores_per_gpu_ = GpuNeeds(ledger.gpu_use()).cpus / shape_.threads();
        if (ledger.cluster().policy().minimize_waste && !request_.socket_spread_chosen) {
            count_free_gpus(fit.avail());
        }
    }

    std::vector<uint32_t> distribute() && {
        take_cores_near_devices();
        for (const bool near_only : {true, false}) {
            distribute_in_chunks(chunk_, near_only);
            distribute_in_chunks(1, near_only);
        }
        return std::move(taken_);
    }

private:
    // Avoids taking the cores that free GPUs will need. The first pass uses only sockets with no
    // free GPU. Later passes leave each free GPU the cores that a GPU usually has on this cluster,
    // then a single core, and finally none.
    void distribute_in_chunks(uint32_t chunk, bool near_only) {
        for (const double kept :
             {double{kMaxCoresPerNode}, std::max(1.0, cores_per_gpu_), 1.0, 0.0})
            if (left_ > 0) spread(limits(near_only, kept), chunk);
    }

    template <typename Visit>
    void for_each_socket_near(uint32_t unit, Visit visit) const {
        const uint64_t zones = shape_.zones_near(unit);
        if (zones == shape_.all_zones()) return;
        for (uint32_t socket = 0; socket < shape_.sockets(); ++socket) {
            if ((zones & bit(shape_.zone_of(socket))) != 0) visit(socket);
        }
    }

    void count_free_gpus(const AvailableResources& avail) {
        for (const Pool& pool : shape_.pools()) {
            for (uint32_t index = 0; pool.is_gpu && index < pool.units.size(); ++index) {
                const uint32_t unit = shape_.first_unit(pool) + index;
                if (avail.units[unit] <= layout_.granted[unit]) continue;
                const auto sockets = static_cast<double>(pool.units[index].sockets.size());
                for_each_socket_near(unit,
                                     [&](uint32_t socket) { free_gpus_[socket] += 1 / sockets; });
            }
        }
    }

    // Gives each of the job's devices an equal part of its cores, from the sockets beside it.
    void take_cores_near_devices() {
        const auto devices = std::count_if(layout_.granted.begin(), layout_.granted.end(),
                                           [](uint64_t amount) { return amount > 0; });
        std::vector<uint32_t> spoken_for(shape_.sockets());
        for (uint32_t unit = 0; unit < layout_.granted.size(); ++unit) {
            if (layout_.granted[unit] == 0) continue;
            uint32_t due = std::max<uint32_t>(1, layout_.footprint.cores / devices);
            for_each_socket_near(unit, [&](uint32_t socket) {
                near_[socket] = true;
                const uint32_t given = std::min(due, layout_.room[socket] - spoken_for[socket]);
                spoken_for[socket] += given;
                due -= given;
                take(socket, sub_sat(spoken_for[socket], taken_[socket]));
            });
        }
    }

    std::vector<uint32_t> limits(bool near_only, double cores_kept_per_gpu) const {
        std::vector<uint32_t> limit(shape_.sockets());
        for (uint32_t socket = 0; socket < limit.size() && left_ > 0; ++socket) {
            if (near_only && !near_[socket]) continue;
            const auto kept =
                static_cast<uint64_t>(std::ceil(free_gpus_[socket] * cores_kept_per_gpu));
            limit[socket] = sub_sat(layout_.room[socket], kept);
        }
        return limit;
    }

    void take(uint32_t socket, uint32_t cores) {
        cores = std::min(cores, left_);
        taken_[socket] += cores;
        left_ -= cores;
    }

    void spread(const std::vector<uint32_t>& limit, uint32_t chunk) {
        const auto spare = [&](uint32_t socket) -> uint32_t {
            const uint32_t cores = sub_sat(limit[socket], taken_[socket]);
            return cores >= left_ ? cores : cores - cores % chunk;
        };
        for (bool distributed = takes_sockets_in_turn(request_) && chunk == chunk_;
             distributed && left_ > 0;) {
            distributed = false;
            for (uint32_t socket = 0; socket < limit.size(); ++socket) {
                if (spare(socket) == 0) continue;
                take(socket, chunk);
                distributed = true;
            }
        }
        // Block distribution takes the tightest board that holds the remaining cores, or else the
        // one with the most room. It chooses a socket on that board in the same way.
        const uint32_t size = divide_up(limit.size(), std::max(1U, shape_.hardware().boards));
        while (left_ > 0) {
            const uint32_t board = best_stretch(0, limit.size(), size, spare);
            const uint32_t best =
                best_stretch(board, std::min<uint32_t>(board + size, limit.size()), 1, spare);
            if (spare(best) == 0) return;
            take(best, spare(best));
        }
    }

    // Cuts the sockets [first, end) into stretches of `size`, and returns where the best begins.
    template <typename Spare>
    uint32_t best_stretch(uint32_t first, uint32_t end, uint32_t size, Spare spare) const {
        const auto merit = [&](uint32_t from) {
            uint32_t cores = 0;
            bool in_use = false;
            for (uint32_t socket = from; socket < std::min(end, from + size); ++socket) {
                cores += spare(socket);
                in_use |= taken_[socket] > 0;
            }
            return std::tuple(std::min(cores, left_), in_use, ~cores);
        };
        uint32_t best = first;
        for (uint32_t from = first + size; from < end; from += size) {
            if (merit(from) > merit(best)) best = from;
        }
        return best;
    }

    const Request& request_;
    const Shape& shape_;
    const Layout& layout_;
    uint32_t chunk_;
    std::vector<uint32_t> taken_;
    uint32_t left_;
    std::vector<bool> near_;
    std::vector<double> free_gpus_;
    double cores_per_gpu_ = 1;
};

// Takes the given number of cores from each socket, from the first of `choices` that has any.
CoreMask choose_cores(const Shape& shape, std::vector<uint32_t> wanted,
                      std::initializer_list<CoreMask> choices) {
    CoreMask chosen;
    for (const CoreMask& choice : choices) {
        const CoreMask open = choice - chosen;
        for_each_bit(open.words(), [&](uint32_t core) {
            uint32_t& missing = wanted[core / shape.cores_per_socket()];
            if (missing == 0) return;
            chosen.set(core);
            --missing;
        });
    }
    return chosen;
}

// Reads the node's idle cores alone, if the quota fits there and is charged the same; otherwise
// all that the view's overlap allows. Returns the idle cores.
CoreMask read_least_crowded(NodeEvaluator& evaluator, const NodeAssignment& assignment,
                            const View& view, NodeReading& node) {
    const auto read_at = [&](Overlap overlap) {
        View narrowed = view;
        narrowed.overlap = overlap;
        if (overlap != evaluator.view().overlap) evaluator.set_view(narrowed);
        evaluator.read(assignment.node, node, true);
        const bool fits = node.fit.check(assignment.quota) == Refusal::kNone;
        return fits ? std::optional(node.fit.footprint()) : std::nullopt;
    };
    const std::optional<Footprint> promised = read_at(view.overlap);
    if (view.overlap == Overlap::none()) return node.fit.free_cores();
    const bool is_alike = read_at(Overlap::none()) == promised;
    const CoreMask idle = node.fit.free_cores();
    if (!is_alike) read_at(view.overlap);
    return idle;
}

}  // namespace

Allocation assign(Placer& placer, const Placement& placement) {
    NodeEvaluator& evaluator = placer.evaluator();
    evaluator.set_view(placement.view);
    Allocation allocation;
    NodeReading node = evaluator.new_reading();
    for (const NodeAssignment& assignment : placement.assignments) {
        const CoreMask idle = read_least_crowded(evaluator, assignment, placement.view, node);
        NodeFit& fit = node.fit;
        if (fit.check(assignment.quota) != Refusal::kNone)
            throw std::logic_error("an assignment no longer fits its node");
        const Layout& layout = fit.lay_out(assignment.quota);
        const Shape& shape = fit.shape();
        CoreMask cores = fit.cores_for_layout();
        if (!evaluator.request().whole_node) {
            // Only a job with GPUs can use the cores kept for them, so it takes those first.
            cores = choose_cores(shape, SocketDistributor(evaluator, fit, layout).distribute(),
                                 {idle & cores & shape.hardware().gpu_only, idle & cores, cores});
        }
        if (cores.count() != layout.footprint.cores)
            throw std::logic_error("cores were miscounted");
        allocation.add(assignment.node, layout.footprint.cpus, layout.footprint.memory, cores,
                       holds_of(shape, layout.granted));
    }
    return allocation;
}

}  // namespace ledger
