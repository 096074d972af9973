#include "core/plan/variants.h"

namespace ledger {
namespace {

// The least of the request's job-wide totals.
uint64_t most_nodes_within_totals(const Request& request) {
    uint64_t most = kUnlimited;
    for (const GresWant& want : request.gres) {
        if (want.is_job_wide()) most = std::min(most, want.per_job);
    }
    return most;
}

// More nodes are of use only to spread tasks or another GRES.
uint64_t most_nodes_of_use(const Request& request) {
    uint64_t most = std::max({request.min_nodes, request.required.count(), request.min_tasks});
    if (request.tasks_per_gpu == 0) most = std::max<uint64_t>(most, request.tasks);
    for (const GresWant& want : request.gres) {
        if (want.is_job_wide()) most = std::max(most, want.per_job);
    }
    return std::min<uint64_t>(most, request.max_nodes);
}

void add_by_gres(Request request, std::vector<Request>& variants) {
    const uint32_t useful = most_nodes_of_use(request);
    for (uint64_t most = most_nodes_within_totals(request); most < useful;
         most = most_nodes_within_totals(request)) {
        if (request.min_nodes <= most) variants.push_back(request);
        request.min_nodes = std::max<uint64_t>(request.min_nodes, most + 1);
        request.wanted_nodes = request.min_nodes;
        request.max_nodes = useful;
        for (GresWant& want : request.gres) {
            if (!want.is_job_wide() || want.per_job > most) continue;
            want.per_job = 0;
            want.per_node = 1;
        }
    }
    variants.push_back(std::move(request));
}

bool can_ever_run(const Scope& scope, const Request& request) {
    return try_variants(scope, variants_of(request), [](Placer& placer) {
        return placer.place(View::idle_cluster()).has_value();
    });
}

}  // namespace

Request as_stock_accepts(const Scope& scope, Request request) {
    // CR_ONE_TASK_PER_CORE gives way to --cpus-per-gpu.
    const bool may_share_cores = scope.ledger.cluster().policy().one_task_per_core &&
                                 request.tasks_per_core == 1 && request.tasks != 0 &&
                                 std::ranges::any_of(request.gres, &GresWant::cpus_per_unit);
    // CR_Socket gives way to --ntasks-per-node, where whole sockets would take too much memory.
    const bool may_split_sockets = request.cr_type == ConsumableResource::kSocket &&
                                   request.tasks_per_node != 0 &&
                                   request.memory_basis == MemoryBasis::kPerCpu;
    if (!(may_share_cores || may_split_sockets) || can_ever_run(scope, request)) return request;
    Request bent = request;
    if (may_share_cores) bent.tasks_per_core = 0;
    if (may_split_sockets) bent.cr_type = ConsumableResource::kCore;
    return can_ever_run(scope, bent) ? bent : request;
}

std::vector<Request> variants_of(const Request& request) {
    // A list can name thousands of counts, and each costs a whole decision.
    constexpr size_t kMostCounts = 32;
    const size_t listed = request.node_counts.size();
    const size_t tried = std::min(listed, kMostCounts);
    std::vector<Request> variants;
    if (listed == 0) add_by_gres(request, variants);
    for (size_t i = 0; i < tried; ++i) {
        Request variant = request;
        variant.min_nodes = variant.max_nodes = variant.wanted_nodes =
            request.node_counts[tried == 1 ? 0 : i * (listed - 1) / (tried - 1)];
        variant.node_counts.clear();
        add_by_gres(std::move(variant), variants);
    }
    return variants;
}

Request likeliest_variant(const Scope& scope, const Request& request) {
    std::vector<Request> variants = variants_of(as_stock_accepts(scope, request));
    if (variants.size() == 1) return variants.front();
    std::ranges::stable_sort(variants, {}, &Request::min_nodes);
    for (const View& view : {View{}, View::idle_cluster()}) {
        const auto fits = [&](const Request& variant) {
            return Placer(scope, variant).place(view).has_value();
        };
        if (const auto found = std::ranges::find_if(variants, fits); found != variants.end())
            return *found;
    }
    return variants.front();
}

}  // namespace ledger
