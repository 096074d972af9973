#include "core/explain/refusal.h"

#include <array>

namespace ledger {

std::string_view name_of(Refusal refusal) {
    constexpr std::array kNames{
        "none",      "block_claimed", "node_claimed", "no_such_gres", "gres_unreported",
        "gres_busy", "not_idle",      "cpus",         "sockets",      "partition_limit",
        "binding",   "memory"};
    static_assert(kNames.size() == static_cast<size_t>(Refusal::kMemory) + 1);
    return kNames[static_cast<size_t>(refusal)];
}

std::string_view name_of(Failure failure) {
    constexpr std::array kNames{"none",           "contradictory", "too_many_gres_types",
                                "required_node",  "too_few_nodes", "too_little_in_all",
                                "no_combination", "search_limit"};
    static_assert(kNames.size() == static_cast<size_t>(Failure::kSearchLimit) + 1);
    return kNames[static_cast<size_t>(failure)];
}

}  // namespace ledger
