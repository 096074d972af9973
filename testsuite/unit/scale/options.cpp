#include "unit/scale/options.h"

#include "unit/scale/share.h"

namespace ledger::test {
namespace {

uint64_t amount_on(NodeIndex node, const Contest& contest, const Neighbours& staying) {
    const Request& request = contest.request;
    const Room room(contest.world.ledger.cluster().shape(node), staying);
    const auto share = share_of(node, room, request, {request.tasks != 0 ? kUnlimited : 1});
    if (!share) return 0;
    if (total_asked(request) == 0) return 1;
    return request.tasks != 0 ? share->tasks : share->device_count();
}

bool is_no_worse(const Option& a, const Option& b) {
    return a.amount >= b.amount && a.own_victims <= b.own_victims &&
           std::ranges::includes(b.wide_victims, a.wide_victims);
}

using Clearance = std::pair<Option, std::vector<JobId>>;

// What ending the jobs in the set `ended` achieves.
Clearance clearance_of(NodeIndex node, const Contest& contest, const Neighbours& jobs,
                       uint64_t ended) {
    Clearance clearance;
    auto& [option, victims] = clearance;
    Neighbours staying;
    for (uint32_t index = 0; index < jobs.size(); ++index) {
        const Record& job = *jobs[index].first;
        if ((ended & bit(index)) == 0) {
            staying.push_back(jobs[index]);
            continue;
        }
        victims.push_back(job.id);
        if (job.allocation.size() == 1) option.own_victims += weight_of(contest, job.id);
        if (job.allocation.size() > 1) option.wide_victims.push_back(job.id);
    }
    option.amount = amount_on(node, contest, staying);
    return clearance;
}

NodeOptions options_on(NodeIndex node, const Contest& contest, const Neighbours& jobs,
                       const std::set<JobId>& preemptable) {
    std::map<Option, std::vector<JobId>> all;
    for (uint64_t ended = 0; ended < bit(jobs.size()); ++ended) {
        Clearance clearance = clearance_of(node, contest, jobs, ended);
        const auto may_end = [&](JobId id) { return preemptable.contains(id); };
        if (clearance.first.amount != 0 && std::ranges::all_of(clearance.second, may_end))
            all.insert(std::move(clearance));
    }
    NodeOptions best{node};
    for (const auto& entry : all) {
        const auto beats_it = [&](const auto& other) {
            return &other != &entry && is_no_worse(other.first, entry.first);
        };
        if (std::ranges::any_of(all, beats_it)) continue;
        best.options.push_back(entry.first);
        best.victims.push_back(entry.second);
    }
    return best;
}

}  // namespace

uint32_t weight_of(const Contest& contest, JobId victim) {
    const auto id_of = [](const Victim& candidate) { return candidate.jobs.front(); };
    const auto found = std::ranges::lower_bound(contest.candidates, victim, {}, id_of);
    return found == contest.candidates.end() ? 1 : 1U << 8 * (found->rank - 1);
}

uint64_t total_asked(const Request& request) {
    return request.tasks + (request.gres.empty() ? 0 : request.gres.front().per_job);
}

std::vector<NodeOptions> options_by_node(const Contest& contest, uint64_t highest_rank) {
    std::set<JobId> preemptable;
    for (const Victim& victim : contest.candidates) {
        if (victim.rank <= highest_rank) preemptable.insert(victim.jobs.front());
    }
    const std::vector<Neighbours> jobs = jobs_by_node(contest.world);
    std::vector<NodeOptions> nodes;
    for (NodeIndex node = 0; node < jobs.size(); ++node) {
        NodeOptions found = options_on(node, contest, jobs[node], preemptable);
        if (!found.options.empty()) nodes.push_back(std::move(found));
    }
    return nodes;
}

}  // namespace ledger::test
