"""Judges whether a job's GPUs are beside its cores."""

from typing import Collection, Iterator

from .judge import shares_of
from .oracle import Finding
from .terms import Share, Terms, setting
from .trials import Outcome

# With any of these, the free cores and GPUs alone do not say where the tasks may go.
_OPTIONS_THAT_PLACE = ("ntasks-per-socket", "sockets-per-node", "cores-per-socket", "distribution",
                       "hint", "overcommit", "mincpus", "gres")


def _served(share: Share, cores: Collection[int], gpus: Collection[int], cores_each: int,
            gpus_each: int) -> int:
    """How many tasks can have so many cores and GPUs, all on one socket."""
    return sum(min(sum(core // share.shape.cores == socket for core in cores) // cores_each,
                   sum(share.sockets_of_gpu(gpu) == {socket} for gpu in gpus) // gpus_each)
               for socket in range(share.shape.sockets))


def _has_bound_gpus(share: Share) -> bool:
    return bool(share.held.gpus) and all(len(gpu.sockets) == 1 for gpu in share.shape.each_gpu)


def distant_gpus(share: Share) -> int:
    """How many GPUs lack their part of the job's cores on their own socket."""
    if not _has_bound_gpus(share):
        return 0
    each = len(share.cores) // len(share.held.gpus)
    if not each:
        return sum(not share.sockets_of_gpu(gpu) & share.sockets for gpu in share.held.gpus)
    return len(share.held.gpus) - _served(share, share.cores, share.held.gpus, each, 1)


def worse_than_stock(terms: Terms, stock: Outcome, ours: Outcome) -> Iterator[Finding]:
    """Compares the nodes on which both sides gave as many cores and GPUs."""
    theirs = {share.node: share for share in shares_of(terms, stock)}
    for share in shares_of(terms, ours):
        other = theirs.get(share.node)
        if (other and len(other.cores) == len(share.cores)
                and len(other.held.gpus) == len(share.held.gpus)
                and distant_gpus(share) > distant_gpus(other)):
            yield Finding("locality: ours has more GPUs away from their cores", f"on {share.node}")


def missed(terms: Terms, outcome: Outcome) -> Iterator[Finding]:
    """Where each task could have had its GPUs beside its own cores, and some task has not."""
    wanted = terms.gres("task")
    if len(wanted) != 1 or not _is_free_to_place(terms):
        return
    (name, gpus_each), = wanted.items()
    for share in filter(_has_bound_gpus, shares_of(terms, outcome)):
        tasks = len(share.held.gpus) // gpus_each
        if (not tasks or len(share.cores) % tasks or "Spec" in share.shape.extra
                or setting("RestrictedCoresPerGPU", share.shape.extra)):
            continue
        sizes = len(share.cores) // tasks, gpus_each
        cores, gpus = _free(share, outcome, name)
        if (_served(share, share.cores, share.held.gpus, *sizes) < tasks
                <= _served(share, cores, gpus, *sizes)):
            yield Finding("locality: a task is away from its GPUs, though the node had room",
                          f"on {share.node}")


def _is_free_to_place(terms: Terms) -> bool:
    return not (terms.reservations or terms.whole_nodes
                or terms.request.get("gres-flags") == "disable-binding"
                or any(option in terms.request for option in _OPTIONS_THAT_PLACE)
                or terms.scenario.has("CR_Socket") or terms.scenario.has("MaxCPUsPerSocket"))


def _free(share: Share, outcome: Outcome, name: str) -> tuple[set[int], set[int]]:
    """The cores, and the GPUs of the wanted type, that no other job holds."""
    held = [job.holdings[share.node] for job in outcome.others.values()
            if share.node in job.holdings]
    cores = set(range(share.shape.sockets * share.shape.cores))
    gpus = {index for index, gpu in enumerate(share.shape.each_gpu)
            if name in ("gpu", f"gpu:{gpu.type}")}
    return (cores - {cpu // share.shape.threads for each in held for cpu in each.cpus},
            gpus.difference(*(each.gpus | each.shared_gpus for each in held)))
