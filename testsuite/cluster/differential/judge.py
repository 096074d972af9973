"""Checks an allocation against each term of its request. It knows nothing of either plugin."""

import dataclasses
import re
from typing import Iterator

from harness import Job, checker
from harness.hostlist import expand_names, expand_numbers

from .policy import policy_checks, user_of
from .terms import Share, Terms, setting
from .trials import Outcome

Checks = Iterator[tuple[str, bool]]  # the name of a term, and whether it holds


def shares_of(terms: Terms, outcome: Outcome) -> list[Share]:
    assert outcome.job
    return [Share(node, terms.scenario.spec.group_of(node), held, outcome.cpus[node])
            for node, held in outcome.job.holdings.items()]


def broken_terms(terms: Terms, outcome: Outcome, view: checker.View) -> list[str]:
    """The name of each term that the allocation breaks."""
    assert outcome.job
    shares = shares_of(terms, outcome)
    checks = [*_node_set(terms, shares), *_topology(terms, shares), *_tasks(terms, shares),
              *_job_gres(terms, shares), *_booking(terms, outcome, view),
              *_whole_blocks(terms, outcome),
              *policy_checks(terms, outcome, shares)]
    for share in shares:
        neighbours = [job for job in outcome.others.values() if share.node in job.holdings]
        checks += [*_shape(terms, share), *_node_gres(terms, share), *_binding(terms, share),
                   *_memory(terms, share), *_company(terms, share, outcome.job, neighbours),
                   *_kept_back(terms, share, outcome.job, neighbours)]
    return sorted({name for name, holds in checks if not holds})


def _node_set(terms: Terms, shares: list[Share]) -> Checks:
    names = {share.node for share in shares}
    required = set(expand_names(terms.request.get("nodelist", "")))
    least, most = terms.node_range
    yield "nodes", least <= len(names) <= max(most, len(required))
    # From a list of more nodes than the job may have, later releases choose some.
    may_choose = len(required) > min(most, terms.number("ntasks", most))
    yield "nodelist", required <= names or may_choose and names <= required
    yield "arbitrary", terms.request.get("distribution") != "arbitrary" or names == required
    yield "exclude", not names & set(expand_names(terms.request.get("exclude", "")))
    if "constraint" in terms.request:
        yield "constraint", _meets(terms.request["constraint"], [s.features for s in shares])


def _meets(constraint: str, nodes: list[list[str]]) -> bool:
    if counts := re.findall(r"(\w+)\*(\d+)", constraint):
        return all(sum(name in node for node in nodes) >= int(count) for name, count in counts)
    names = re.findall(r"\w+", constraint)
    if constraint.startswith("["):
        return any(all(name in node for node in nodes) for name in names)
    joined = any if "|" in constraint else all
    return all(joined(name in node for name in names) for node in nodes)


def _topology(terms: Terms, shares: list[Share]) -> Checks:
    spec = terms.scenario.spec
    names = {share.node for share in shares}
    groups = [names & set(expand_names(setting("Nodes", line) or ""))
              for line in [*spec.switches.values(), *spec.blocks.values()]]
    if "contiguous" in terms.request and not groups:
        numbers = [int(name[1:]) for name in names]
        yield "contiguous", max(numbers) - min(numbers) < len(numbers)
    switches = int(terms.request.get("switches", "0").split("@")[0])
    is_laid_out = "spread-job" in terms.request or terms.request.get("distribution") == "arbitrary"
    # A dragonfly knows only one switch or many.
    if switches and not is_laid_out and (switches == 1 or not terms.scenario.has("dragonfly")):
        yield "switches", sum(map(bool, groups)) <= switches
    if "segment" in terms.request:
        yield "segment", all(len(group) % terms.number("segment") == 0 for group in groups)


def _whole_blocks(terms: Terms, outcome: Outcome) -> Checks:
    assert outcome.job
    # The options that specialize cores replace --exclusive=topo with plain --exclusive.
    if terms.request.get("exclusive") != "topo" or terms.specializes:
        return
    for line in terms.scenario.spec.blocks.values():
        block = set(expand_names(setting("Nodes", line) or ""))
        yield "exclusive=topo", not (block & set(outcome.job.holdings) and any(
            block & set(other.holdings) for other in outcome.others.values()))


def _tasks(terms: Terms, shares: list[Share]) -> Checks:
    """Each limit must leave room for the tasks; the first that does not is named."""
    total = terms.number("ntasks")
    least = {share.node: 1 if total else terms.number("ntasks-per-node", 1) for share in shares}
    if terms.request.get("distribution") == "arbitrary":
        least = {node: terms.request["nodelist"].split(",").count(node) for node in least}
    elif "ntasks-per-gpu" in terms.request and not terms.whole_nodes:
        least = {s.node: max(1, terms.number("ntasks-per-gpu") * s.count("gpu")) for s in shares}
    limits = {share.node: dict(_task_limits(terms, share)) for share in shares}
    room = dict.fromkeys(least, 9999)
    for name in limits[shares[0].node]:
        room = {node: min(room[node], limits[node][name]) for node in room}
        if sum(room.values()) < total or any(room[node] < least[node] for node in room):
            yield name, False
            return
    yield "a task on each node", not total or len(shares) <= total


def _task_limits(terms: Terms, share: Share) -> Iterator[tuple[str, int]]:
    by_cpus = share.usable_cpus(terms) // terms.number("cpus-per-task", 1)
    if "overcommit" in terms.request:
        yield "cpus-per-task", 9999 * by_cpus
    else:
        yield "cpus-per-task", by_cpus
        yield "ntasks-per-node", terms.number("ntasks-per-node", 9999)
        yield "ntasks-per-core", terms.number("ntasks-per-core", 9999) * len(share.cores)
        each = terms.number("cpus-per-task", 1)
        ceiling = terms.number("ntasks-per-socket", 9999) * each
        sockets = [share.shape.socket_of(cpu) for cpu in share.held.cpus]
        seated = sum(min(ceiling, sockets.count(socket)) for socket in share.sockets)
        yield "ntasks-per-socket", seated // each
    for name, count in terms.gres("task").items():
        yield "gres per task", share.count(name) // count


def _job_gres(terms: Terms, shares: list[Share]) -> Checks:
    wanted = terms.gres("job")
    if terms.number("ntasks"):
        wanted |= {name: n * terms.number("ntasks") for name, n in terms.gres("task").items()}
    for name, count in wanted.items():
        held = sum(share.count(name) for share in shares)
        # A job that needs more nodes than it has GPUs gets one on each.
        due = max(count, len(shares))
        yield "gres per job", held >= count if terms.whole_nodes else held == due
        yield "a GPU on each node", all(share.count(name) for share in shares)


def _booking(terms: Terms, outcome: Outcome, view: checker.View) -> Checks:
    assert outcome.job
    nodes = set(outcome.job.holdings) & set(view.nodes)
    jobs = {job.id: Job(job.fields, {node: job.holdings[node] for node in nodes & {*job.holdings}})
            for job in [*outcome.others.values(), outcome.job]}
    view = dataclasses.replace(view, jobs=jobs, nodes={
        name: node for name, node in view.nodes.items() if name in nodes})
    yield "memory or GRES booked twice", not any(checker.overbooked_memory_and_gres(view))
    if terms.scenario.has("GANG"):
        # The jobs of another partition that hold the same CPUs are suspended.
        view = dataclasses.replace(view, jobs={
            job.id: job for job in jobs.values() if job["Partition"] == outcome.job["Partition"]})
    yield "CPUs booked twice", not any(checker.overbooked_cpus(view))


def _shape(terms: Terms, share: Share) -> Checks:
    yield "more CPUs than its cores have", share.cpus <= len(share.cores) * share.cpus_per_core
    yield "sockets-per-node", share.shape.sockets >= terms.number("sockets-per-node")
    yield "cores-per-socket", share.shape.cores >= terms.number("cores-per-socket")
    yield "threads-per-core", share.shape.threads >= terms.number("threads-per-core")
    yield "mincpus", len(share.cores) * share.cpus_per_core >= terms.number("mincpus")


def _node_gres(terms: Terms, share: Share) -> Checks:
    for name, count in terms.gres("node").items():
        may_exceed = terms.whole_nodes or name == "disk"
        held = share.count(name)
        if terms.whole_nodes and name in ("mps", "shard") and not held:
            # sbatch: an exclusive job is given the GPUs themselves, and none of their shares.
            held = getattr(share.shape, name) * share.count("gpu")
        yield "gres per node", held >= count if may_exceed else held == count
        if name in ("mps", "shard") and not terms.scenario.has("MULTIPLE_SHARING"):
            yield "shares of one GPU", may_exceed or len(share.held.devices(name)) <= 1
    for name, count in terms.gres("socket").items():
        typed = [gpu for gpu in share.held.gpus
                 if name in ("gpu", f"gpu:{share.shape.each_gpu[gpu].type}")]
        near = [sum(socket in share.sockets_of_gpu(gpu) for gpu in typed)
                for socket in range(share.shape.sockets)]
        sockets = terms.number("sockets-per-node")
        yield "gpus-per-socket", (sum(gpus >= count for gpus in near) >= sockets
                                  and share.count(name) >= count * sockets)
    has_own = {"cpus-per-task", "ntasks-per-gpu"} & set(terms.request)
    default = 0 if has_own else terms.partition_number("DefCpuPerGPU")
    if not terms.whole_nodes:
        cpus = len(share.cores) * share.cpus_per_core
        yield "cpus-per-gpu", cpus >= terms.number("cpus-per-gpu", default) * share.count("gpu")


def _binding(terms: Terms, share: Share) -> Checks:
    if terms.request.get("gres-flags") == "enforce-binding" and not terms.whole_nodes:
        near = [share.sockets_of_gpu(gpu) for gpu in share.held.gpus]
        yield "enforce-binding", share.sockets <= set().union(*near)


def _memory(terms: Terms, share: Share) -> Checks:
    if not terms.scenario.has("_Memory"):
        return
    held = share.held.memory
    per_cpu, per_node = map(terms.partition_number, ("MaxMemPerCPU", "MaxMemPerNode"))
    # slurmctld applies each limit to the request, and only where it can know the amount then.
    by_gpu = "mem-per-gpu" in terms.request or terms.scenario.has("DefMemPerGPU")
    yield "MaxMemPerCPU", not per_cpu or by_gpu or held <= per_cpu * len(share.held.cpus)
    yield "MaxMemPerNode", not per_node or "mem" not in terms.request or held <= per_node
    if "mem" in terms.request:
        whole = share.shape.memory - int(setting("MemSpecLimit", share.shape.extra) or 0)
        # Under a limit, --mem=0 asks for as much as the limit allows.
        if terms.number("mem") or not (per_cpu or per_node):
            yield "mem", held == (terms.number("mem") or whole)
    elif 0 < per_cpu < terms.number("mem-per-cpu"):
        # slurmctld trades the excess for more CPUs, so each task keeps its memory.
        yield "mem-per-cpu", held >= terms.number("mem-per-cpu") * terms.number("cpus-per-task", 1)
    elif "mem-per-cpu" in terms.request:
        each = terms.number("mem-per-cpu")
        yield "mem-per-cpu", each * share.usable_cpus(terms) <= held <= each * len(share.held.cpus)
    elif "mem-per-gpu" in terms.request:
        yield "mem-per-gpu", held == terms.number("mem-per-gpu") * share.count("gpu")
    elif terms.scenario.has("DefMemPerGPU") and share.held.gpus and "gpu" in str(terms.request):
        yield "DefMemPerGPU", held == terms.partition_number("DefMemPerGPU") * share.count("gpu")


def _company(terms: Terms, share: Share, job: Job, neighbours: list[Job]) -> Checks:
    if terms.scenario.has("SUSPEND"):
        neighbours = [other for other in neighbours if other["Partition"] == job["Partition"]]
    if terms.whole_nodes:
        yield "exclusive", not neighbours or terms.scenario.has("FORCE")
    if terms.scenario.has("OverSubscribe=YES") and "oversubscribe" not in terms.request:
        yield "cores shared unasked", not any(
            share.held.cpus & other.holdings[share.node].cpus for other in neighbours)
    is_alone = all(user_of(other) == user_of(job) for other in neighbours)
    if terms.request.get("exclusive") == "user" or terms.scenario.has("ExclusiveUser"):
        yield "exclusive=user", is_alone
    if terms.scenario.level("mcs") == "enforced":
        yield "MCS label", is_alone


def _kept_back(terms: Terms, share: Share, job: Job, neighbours: list[Job]) -> Checks:
    """Specialized cores, and the partition's limits."""
    listed = expand_numbers(setting("CpuSpecList", share.shape.extra) or "")
    configured = int(setting("CoreSpecCount", share.shape.extra) or len(listed))
    special = terms.number("core-spec", configured)
    cores = share.shape.sockets * share.shape.cores
    if "thread-spec" in terms.request:
        kept = terms.number("thread-spec")
        yield "thread-spec", share.cpus <= cores * share.cpus_per_core - kept
        kept_cores = max(configured, kept // share.cpus_per_core)
        yield "all other cores", len(share.cores) >= cores - kept_cores
    else:
        yield "specialized cores", len(share.cores) <= cores - special
        has_all = "core-spec" in terms.request or terms.scenario.has("OverSubscribe=EXCLUSIVE")
        yield "all other cores", not has_all or len(share.cores) == cores - special
        yield "CpuSpecList", "core-spec" in terms.request or not share.held.cpus & set(listed)
    if terms.specializes:
        usable = len(share.cores) * min(share.cpus_per_core, terms.threads_per_core)
        yield "all other CPUs", share.cpus >= usable - terms.number("thread-spec")
    in_use = share.held.cpus.union(*(other.holdings[share.node].cpus for other in neighbours
                                     if other["Partition"] == job["Partition"]))
    threads_a_cpu = share.shape.threads // share.cpus_per_core
    if limit := terms.partition_number("MaxCPUsPerNode"):
        # Under CR_CPU a job is not charged for the threads of its cores that it leaves idle.
        is_exact = terms.scenario.has("CR_CPU") or "thread-spec" in terms.request
        idle = len(share.held.cpus) - share.cpus * threads_a_cpu if is_exact else 0
        yield "MaxCPUsPerNode", len(in_use) - idle <= limit * threads_a_cpu
    if (limit := terms.partition_number("MaxCPUsPerSocket")) and not terms.whole_nodes:
        sockets = [share.shape.socket_of(cpu) for cpu in in_use]
        yield "MaxCPUsPerSocket", all(sockets.count(socket) <= limit * threads_a_cpu
                                      for socket in share.sockets)


def step_fault(terms: Terms, outcome: Outcome) -> str:
    """What went wrong with the step that ran in the allocation, if one did."""
    if outcome.tasks is None or not outcome.job:
        return ""
    if not outcome.tasks:
        return "srun fails"
    if len(outcome.tasks) != terms.number("ntasks", len(outcome.tasks)):
        return "srun starts the wrong number of tasks"
    for node, visible in outcome.tasks:
        held = outcome.job.holdings[node]
        if held.gpus and not set(expand_numbers(visible.strip("-"))) <= held.gpus:
            return "a task sees a GPU that is not the job's"
    return ""
