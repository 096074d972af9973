"""Checks an allocation against what the site imposes: limits, reservations and restricted cores."""

from typing import Iterable, Iterator

from harness import Job

from .reservations import Reservation
from .terms import Share, Terms, setting
from .trials import Outcome

Checks = Iterator[tuple[str, bool]]  # the name of a term, and whether it holds

_FLOATS_AT = 150  # minutes from now


def user_of(job: Job) -> str:
    """The user's number, which scontrol prints after the name."""
    return job["UserId"].partition("(")[2]


def policy_checks(terms: Terms, outcome: Outcome, shares: list[Share]) -> Checks:
    assert outcome.job
    # slurmctld applies limits after the selection, so a withheld one has not met them.
    if not outcome.is_withheld:
        yield from _limit(terms, outcome.job, outcome.others.values(), shares)
    for reservation in terms.reservations:
        yield from _reservation(terms, reservation, outcome, shares)
    # Whole nodes and sockets come with all their cores, and each shard with as many as a GPU.
    for share in () if terms.whole_nodes or terms.scenario.has("CR_Socket") else shares:
        if not share.held.shared_gpus:
            yield from _restricted_cores(share)


def _amount(tres: str, shares: Iterable[Share]) -> int:
    shares = list(shares)
    if tres == "node":
        return len({share.node for share in shares})
    if tres == "mem":
        return sum(share.held.memory for share in shares)
    # Slurm checks some limits on the CPUs that a job may use, and others on those that it holds.
    return sum(share.cpus if tres == "cpu" else share.count(tres.removeprefix("gres/"))
               for share in shares)


def _limit(terms: Terms, job: Job, others: Iterable[Job], shares: list[Share]) -> Checks:
    qos = terms.request.get("qos", "")
    if qos not in terms.scenario.qos:
        return
    limit, tres, value = terms.scenario.qos[qos].split()[0].split("=")
    name, bound = f"{limit}={tres}", int(value)
    if tres == "mem" and not terms.scenario.has("_Memory"):
        return
    # Slurm applies a limit on a type of GPU only to jobs that name the type.
    if ":" in tres and f"{tres.rpartition(':')[2]}:" not in " ".join(terms.request.values()):
        return
    if limit == "MinTRESPerJob":
        yield name, tres == "cpu" and int(job["NumCPUs"]) >= bound or _amount(tres, shares) >= bound
    elif limit == "MaxTRESPerNode":
        # Slurm compares this limit with the job's average over its nodes.
        yield name, _amount(tres, shares) // len(shares) <= bound
    elif "Mins" in limit:
        yield name, _amount(tres, shares) * terms.number("time") <= bound
    else:
        group = [other for other in others if other.fields.get("QOS") == qos
                 and limit != "MaxTRESPerJob"
                 and (limit == "GrpTRES" or user_of(other) == user_of(job))]
        held = [Share(node, terms.scenario.spec.group_of(node), holding, 0)
                for other in group for node, holding in other.holdings.items()]
        cpus = sum(int(other["NumCPUs"]) for other in group) if tres == "cpu" else 0
        yield name, _amount(tres, [*shares, *held]) + cpus <= bound


def _reservation(terms: Terms, reservation: Reservation, outcome: Outcome,
                 shares: list[Share]) -> Checks:
    assert outcome.job
    own = next((each for each in terms.reservations if each.name == outcome.job["Reservation"]),
               None)
    if reservation is own:
        if not own.flags & {"FLEX", "ANY_NODES"}:
            yield "its own reservation", all(
                share.cores <= own.cores.get(share.node, frozenset()) for share in shares)
        return
    if not reservation.is_active and terms.number("time") < _FLOATS_AT:
        return
    for share in shares:
        if share.node not in reservation.cores:
            continue
        overlapped = own.cores.get(share.node, frozenset()) if own else frozenset()
        yield "reserved cores", not share.cores & reservation.cores[share.node] - overlapped
        if reservation.gpus:
            in_use = share.held.gpus.union(share.held.shared_gpus, *(
                other.holdings[share.node].gpus for other in outcome.others.values()
                if share.node in other.holdings
                and other.fields.get("Reservation") != reservation.name))
            yield "reserved GPUs", len(in_use) <= len(share.shape.each_gpu) - reservation.gpus


def _restricted_cores(share: Share) -> Checks:
    """On each socket, the job must leave the cores of the GPUs that it has no part of."""
    each = int(setting("RestrictedCoresPerGPU", share.shape.extra) or 0)
    for socket in range(share.shape.sockets) if each else ():
        others = [gpu for gpu in range(len(share.shape.each_gpu))
                  if gpu not in share.held.gpus and share.sockets_of_gpu(gpu) == {socket}]
        cores = [core for core in share.cores if core // share.shape.cores == socket]
        yield "RestrictedCoresPerGPU", len(cores) <= share.shape.cores - each * len(others)
