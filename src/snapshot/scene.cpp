#include "snapshot/scene.h"

#include "core/place/variants.h"

#include "snapshot/validate.h"

namespace ledger::snapshot {

Ledger ledger_of(const Snapshot& snapshot) {
    Cluster cluster(snapshot.nodes.size(), snapshot.policy);
    for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
        cluster.set_hardware(node, snapshot.hardware[snapshot.nodes[node].hardware]);
    }
    for (const Queue& queue : snapshot.queues) cluster.set_partition(queue.partition);
    Ledger ledger(std::move(cluster));
    for (const Running& job : snapshot.running) ledger.add(job.record);
    return ledger;
}

Scene::Scene(Snapshot snapshot)
    : snapshot_(std::move(snapshot)),
      ledger_(ledger_of(snapshot_)),
      topology_(snapshot_.network, snapshot_.domains, snapshot_.nodes.size()),
      available_(snapshot_.nodes.size()) {
    for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node) {
        if (snapshot_.nodes[node].available) available_.set(node);
    }
    std::erase_if(snapshot_.waiting, [&](const Waiting& job) {
        return !names_only_known_nodes(job.request, snapshot_.nodes.size());
    });
}

const Queue* Scene::find_queue(std::string_view name) const {
    for (const Queue& queue : snapshot_.queues) {
        if (queue.partition.name == name) return &queue;
    }
    return nullptr;
}

uint64_t Scene::precedence(NodeIndex node) const {
    return uint64_t{snapshot_.nodes[node].suspicion & 3} << 32 | snapshot_.nodes[node].weight;
}

Scope Scene::scope(const NodeSet& nodes) const {
    NodeSet usable = available_;
    for (size_t w = 0; w < usable.words().size(); ++w) usable.words()[w] &= nodes.word(w);
    return {ledger_, topology_, *this, std::move(usable), snapshot_.taken};
}

Waiting Scene::resolve(Waiting job) const {
    job.request = likeliest_variant(scope(job.nodes), job.request);
    return job;
}

Verdict Scene::judge(const Waiting& job) const {
    Verdict verdict;
    Scope examined = scope(job.nodes);
    const Queue* queue = find_queue(job.request.partition);
    Survey idle(examined, job.request);
    const bool can_ask = idle.demand().failure == Failure::kNone;
    if (can_ask) idle.look(View::idle_cluster());
    for (NodeIndex node = 0; queue != nullptr && node < snapshot_.nodes.size(); ++node) {
        if (!queue->nodes.test(node) || examined.nodes.test(node)) continue;
        if (!available_.test(node)) {
            verdict.unavailable.push_back(node);
        } else if (can_ask && !idle.offer(node).stands()) {
            // slurmctld does not offer a node that is too small, and the diagnosis can say so.
            examined.nodes.set(node);
        } else {
            verdict.withheld.push_back(node);
        }
    }
    verdict.diagnosis = diagnose(examined, job.request);
    return verdict;
}

}  // namespace ledger::snapshot
