"""Judges a cluster by what Slurm's commands show, knowing nothing of the select plugin."""

import collections
from dataclasses import dataclass
from typing import Iterable, Iterator, Mapping

from .records import Holding, Job, Node, parse_gres

_Tenant = tuple[Job, Holding]


@dataclass(frozen=True)
class View:
    jobs: Mapping[int, Job]
    nodes: Mapping[str, Node]
    partitions: Mapping[str, Mapping[str, str]]
    sinfo_cpus: Mapping[str, int]  # allocated CPUs by node
    tracks_memory: bool

    def tenants(self) -> dict[str, list[_Tenant]]:
        """A suspended job keeps its memory and GRES, so it is a tenant too."""
        tenants: dict[str, list[_Tenant]] = {name: [] for name in self.nodes}
        for job in self.jobs.values():
            if job.is_running or job.state == "SUSPENDED":
                for node, holding in job.holdings.items():
                    tenants[node].append((job, holding))
        return tenants

    def rows(self, job: Job) -> int:
        """How many jobs the job's partition lets share a CPU."""
        sharing = self.partitions.get(job["Partition"], {}).get("OverSubscribe", "NO")
        return int(sharing.partition(":")[2] or 1)


def overbooked_cpus(view: View) -> Iterator[str]:
    for node, tenants in view.tenants().items():
        holders = collections.defaultdict(list)
        for job, holding in tenants:
            for cpu in holding.cpus if job.is_running else ():
                holders[cpu].append(job)
        for cpu, jobs in holders.items():
            if not _may_share(view, jobs):
                yield f"CPU {cpu} of {node} is held by jobs {[job.id for job in jobs]}"


def overbooked_memory_and_gres(view: View) -> Iterator[str]:
    for name, tenants in view.tenants().items():
        node = view.nodes[name]
        holdings = [holding for _, holding in tenants]
        memory = sum(holding.memory for holding in holdings)
        usable = int(node["RealMemory"]) - int(node.fields.get("MemSpecLimit", 0))
        if view.tracks_memory and memory > usable:
            yield f"{name} gave out {memory} MiB of {usable}"
        yield from _overbooked_gpus(name, holdings)
        for kind, total in _consumable_gres(node).items():
            held = sum(holding.count(kind) for holding in holdings)
            if held > total:
                yield f"{name} gave out {held} {kind} of {total}"


def wrong_figures(view: View) -> Iterator[str]:
    """Where sinfo and scontrol say something other than the sum of the jobs."""
    for job in view.jobs.values():
        if job.is_running and set(job.nodes) != set(job.holdings):
            yield f"job {job.id} is on {job.nodes} but has resources on {list(job.holdings)}"
    for name, tenants in view.tenants().items():
        node = view.nodes[name]
        yield from _wrong_cpu_figures(name, view, tenants)
        memory = sum(holding.memory for _, holding in tenants)
        if view.tracks_memory and memory != int(node["AllocMem"]):
            yield f"{name} shows AllocMem={node['AllocMem']}, but its jobs hold {memory}"
        for kind in _consumable_gres(node):
            held = sum(holding.count(kind) for _, holding in tenants)
            # For shards and MPS, older releases show how many devices are in use.
            devices = {index for _, holding in tenants for index in holding.devices(kind)}
            if node.used(kind) not in (held, len(devices) or held):
                yield f"{name} shows {node.used(kind)} {kind} in use, but its jobs hold {held}"


def _may_share(view: View, jobs: list[Job]) -> bool:
    in_partition = collections.Counter(job["Partition"] for job in jobs)
    if any(in_partition[job["Partition"]] > view.rows(job) for job in jobs):
        return False
    return sum(view.rows(job) == 1 for job in jobs) <= 1


def _overbooked_gpus(node: str, holdings: list[Holding]) -> Iterator[str]:
    whole = collections.Counter(gpu for holding in holdings for gpu in holding.gpus)
    for gpu, count in whole.items():
        if count > 1:
            yield f"GPU {gpu} of {node} is held by {count} jobs"
        if any(gpu in holding.shared_gpus - holding.gpus for holding in holdings):
            yield f"GPU {gpu} of {node} is held whole and shared as well"


def _consumable_gres(node: Node) -> dict[str, int]:
    totals: dict[str, int] = collections.Counter()
    for gres in parse_gres(node["Gres"].replace("(null)", "")):
        # After a restart, 22.05 shows no shards until the node has registered.
        if "no_consume" not in gres.name and gres.count > 0:
            totals[gres.name.split(":")[0]] += gres.count
    return totals


def _wrong_cpu_figures(name: str, view: View, tenants: list[_Tenant]) -> Iterator[str]:
    node = view.nodes[name]
    # Jobs that gang scheduling suspended keep their CPUs; those of `scontrol suspend` do not.
    least = _cpus_in_use(node, (holding for job, holding in tenants if job.is_running))
    most = _cpus_in_use(node, (holding for job, holding in tenants
                               if job.is_running or job["Priority"] != "0"))
    if any(job.fields.get("CoreSpec") != "*" for job, _ in tenants):
        most = int(node["CPUTot"])  # the cores that a job sets aside may count as in use
    shown = {"scontrol": int(node["CPUAlloc"]), "sinfo": view.sinfo_cpus.get(name)}
    for command, figure in shown.items():
        if figure is not None and not least <= figure <= most:
            yield f"{command} shows {figure} CPUs of {name} in use, but its jobs hold {least}"


def _cpus_in_use(node: Node, holdings: Iterable[Holding]) -> int:
    """A job's CPU ids name every thread, even on a node whose CPUs count cores."""
    threads = int(node["Sockets"]) * int(node["CoresPerSocket"]) * int(node["ThreadsPerCore"])
    in_use = {cpu for holding in holdings for cpu in holding.cpus}
    return len(in_use) * int(node["CPUTot"]) // threads
