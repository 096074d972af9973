#include <algorithm>
#include <sstream>

#include "slurm/handles.h"

#if SLURM_HAS_LICENSES_IN_SELECT
extern "C" bool preempt_for_licenses;
#pragma weak cluster_license_list
#pragma weak license_copy
#pragma weak license_job_return_to_list
#pragma weak license_job_test_with_list
#pragma weak license_list_overlap
#pragma weak preempt_for_licenses
#endif
#ifdef IS_JOB_WHOLE_TOPO
#pragma weak node_mgr_make_node_blocked
#endif
#if SLURM_HAS_TOPOLOGY_PRINT
#pragma weak topology_g_get
#pragma weak topology_g_topology_free
#pragma weak topology_g_topology_print
#else
#pragma weak switch_record_cnt
#pragma weak switch_record_table
#endif

namespace ledger::compat {

bool loads_one_select_plugin() {
    return running_in_slurmd() || (running_in_slurmstepd() && SLURM_HAS_STEPMGR == 0);
}

bool jobs_may_use_specialized_cores() {
#ifdef CONF_FLAG_ASRU
    return (slurm_conf.conf_flags & CONF_FLAG_ASRU) != 0;
#else
    return (slurm_conf.conf_flags & CTL_CONF_ASRU) != 0;
#endif
}

bool has_preempt_option(const char* option) {
#if SLURM_HAS_PREEMPT_PARAMETERS
    if (xstrcasestr(slurm_conf.preempt_params, option) != nullptr) return true;
#endif
    const std::string older_name = std::string("preempt_") + option;
    return xstrcasestr(slurm_conf.sched_params, older_name.c_str()) != nullptr;
}

bool shares_least_loaded_device() {
#ifdef LL_SHARED_GRES
    return (slurm_conf.select_type_param & LL_SHARED_GRES) != 0;
#else
    return false;
#endif
}

bool shares_several_devices() {
#ifdef MULTIPLE_SHARING_GRES_PJ
    return (slurm_conf.select_type_param & MULTIPLE_SHARING_GRES_PJ) != 0;
#else
    return false;
#endif
}

uint32_t max_cpus_per_socket([[maybe_unused]] const part_record_t& partition) {
#if SLURM_HAS_MAX_CPUS_PER_SOCKET
    return partition.max_cpus_per_socket;
#else
    return INFINITE;
#endif
}

#if SLURM_HAS_TOPOLOGY_PRINT
// The topology plugins keep their tables to themselves, so this reads what scontrol would show.
std::vector<NetworkPart> network() {
    dynamic_plugin_data_t* topology = nullptr;
    if (topology_g_get(TOPO_DATA_TOPOLOGY_PTR, &topology) != SLURM_SUCCESS || topology == nullptr) {
        return {};
    }
    char* printed = nullptr;
    topology_g_topology_print(topology, nullptr, &printed);
    topology_g_topology_free(topology);
    std::istringstream words(ctld::take_string(printed));
    std::vector<NetworkPart> parts;
    for (std::string word; words >> word;) {
        const std::string key = word.substr(0, word.find('='));
        const std::string value = word.substr(std::min(word.size(), key.size() + 1));
        if (key == "SwitchName" || key == "BlockName" || key == "AggregatedBlock") {
            parts.push_back({.is_block = key != "SwitchName"});
        }
        if (parts.empty()) continue;
        if (key == "Level") parts.back().level = std::stoul(value);
        if (key == "BlockSize") parts.back().size = std::stoul(value);
        if (key == "Nodes") parts.back().nodes = value;
    }
    return parts;
}
#else
std::vector<NetworkPart> network() {
    std::vector<NetworkPart> parts;
    for (const switch_record_t& record : std::span(switch_record_table, switch_record_cnt)) {
        parts.push_back({.level = static_cast<uint32_t>(record.level),
                         .nodes = ctld::take_string(bitmap2node_name(record.node_bitmap))});
    }
    return parts;
}
#endif

bitstr_t* cores_open_to_all([[maybe_unused]] const node_record_t& node) {
#if SLURM_HAS_RESTRICTED_CORES
    return node.gpu_spec_bitmap;
#else
    return nullptr;
#endif
}

void mark_blocked_nodes() {
#ifdef IS_JOB_WHOLE_TOPO
    ctld::for_each_node([](node_record_t& node) { node.node_state &= ~NODE_STATE_BLOCKED; });
    ctld::for_each_in<job_record_t>(job_list, [](job_record_t& job) {
        if (ctld::holds_resources(job) && holds_whole_blocks(job)) {
            node_mgr_make_node_blocked(&job, true);
        }
    });
#endif
}

// The field held one of three values before it became a set of flags.
bool holds_whole_nodes(uint16_t whole_node) {
#ifdef WHOLE_TOPO
    return (whole_node & WHOLE_NODE_REQUIRED) != 0;
#else
    return whole_node == WHOLE_NODE_REQUIRED;
#endif
}

void ask_for_whole_nodes(JobDetails& details) {
#ifdef WHOLE_TOPO
    details.whole_node |= WHOLE_NODE_REQUIRED;
#else
    details.whole_node = WHOLE_NODE_REQUIRED;
#endif
}

bool holds_whole_blocks([[maybe_unused]] const job_record_t& job) {
#ifdef WHOLE_TOPO
    return (job.details != nullptr && (job.details->whole_node & WHOLE_TOPO) != 0) ||
           (job.part_ptr != nullptr && (job.part_ptr->flags & PART_FLAG_EXCLUSIVE_TOPO) != 0);
#else
    return false;
#endif
}

bool has_explicit_task_count(const job_record_t& job) {
    const uint32_t tasks = job.details->num_tasks;
    return tasks != 0 && tasks != NO_VAL && (job.bit_flags & JOB_NTASKS_SET) != 0;
}

bool wants_one_task_per_device([[maybe_unused]] const job_record_t& job) {
#ifdef GRES_ONE_TASK_PER_SHARING
    return (job.bit_flags & GRES_ONE_TASK_PER_SHARING) != 0;
#else
    return false;
#endif
}

uint32_t segment_size([[maybe_unused]] const JobDetails& details) {
#if SLURM_HAS_SEGMENTS
    return details.segment_size == NO_VAL16 ? 0 : details.segment_size;
#else
    return 0;
#endif
}

bitstr_t* allowed_node_counts([[maybe_unused]] const JobDetails& details) {
#if SLURM_HAS_NODE_COUNT_LISTS
    return details.job_size_bitmap;
#else
    return nullptr;
#endif
}

void note_preemptor_nodes([[maybe_unused]] job_record_t& job, [[maybe_unused]] bitstr_t* nodes) {
#if SLURM_HAS_PREEMPTOR_NODES
    FREE_NULL_BITMAP(job.node_bitmap_preempt);
    job.node_bitmap_preempt = bit_copy(nodes);
#endif
}

#if SLURM_HAS_LICENSES_IN_SELECT
namespace {

int test_against(job_record_t& job, SlurmList* licenses) {
#if SLURM_HAS_LICENSES_TO_PREEMPT
    return license_job_test_with_list(&job, time(nullptr), true, licenses, false);
#else
    return license_job_test_with_list(&job, time(nullptr), true, licenses);
#endif
}

}  // namespace

Licenses test_licenses(job_record_t& job) {
    if (job.license_list == nullptr || cluster_license_list == nullptr) return Licenses::kFree;
    const int outcome = test_against(job, cluster_license_list);
    if (outcome == SLURM_SUCCESS) return Licenses::kFree;
    return outcome == EAGAIN ? Licenses::kBusy : Licenses::kNever;
}

int holders_needed(job_record_t& job, std::span<job_record_t* const> holders) {
    SlurmList* licenses = license_copy(cluster_license_list);
    const auto last = std::find_if(holders.begin(), holders.end(), [&](job_record_t* holder) {
        license_job_return_to_list(holder, licenses);
        return test_against(job, licenses) == SLURM_SUCCESS;
    });
    FREE_NULL_LIST(licenses);
    return last == holders.end() ? -1 : static_cast<int>(last - holders.begin()) + 1;
}

bool shares_licenses(const job_record_t& a, const job_record_t& b) {
    return license_list_overlap(a.license_list, b.license_list);
}

int licenses_busy_code() { return ESLURM_LICENSES_UNAVAILABLE; }

void allow_preemption_for_licenses(bool allowed) {
    if (&preempt_for_licenses != nullptr) preempt_for_licenses = allowed;
}
#else
Licenses test_licenses(job_record_t&) { return Licenses::kFree; }
int holders_needed(job_record_t&, std::span<job_record_t* const>) { return -1; }
bool shares_licenses(const job_record_t&, const job_record_t&) { return false; }
int licenses_busy_code() { return SLURM_ERROR; }
void allow_preemption_for_licenses(bool) {}
#endif

}  // namespace ledger::compat
