"""The differences from stock that are meant, each with what Slurm's manual says."""

from dataclasses import dataclass
from typing import Callable, Optional

from .findings import Comparison
from .judge import shares_of


@dataclass(frozen=True)
class Known:
    name: str
    manual: str  # paraphrased
    findings: tuple[str, ...]  # the findings that it may explain
    applies: Callable[[Comparison], bool]


_REFUSED = ("only stock starts it",)
_LESS = ("CPUs: ours gives less", "memory: ours gives less")
_MORE = ("CPUs: ours gives more", "memory: ours gives more")


def _asks(comparison: Comparison, *options: str) -> bool:
    return all(option in comparison.terms.request for option in options)


def _stock_leaves_a_socket_without_cpus(each: Comparison) -> bool:
    return _asks(each, "gpus-per-socket") and any(
        len(share.sockets) < each.terms.number("sockets-per-node")
        for share in shares_of(each.terms, each.stock.outcome))


def _stock_takes_surplus_gpus(each: Comparison) -> bool:
    theirs, mine = (sum(share.count("gpu") for share in shares_of(each.terms, side.outcome))
                    for side in (each.stock, each.ours))
    return _asks(each, "gpus-per-socket") and theirs > mine


def _stock_withholds_part_of_a_node(each: Comparison) -> bool:
    theirs, mine = each.stock.outcome.cpus, each.ours.outcome.cpus
    return each.terms.whole_nodes and any(a < b for a, b in zip(theirs.values(), mine.values()))


def _only_rounding_differs(each: Comparison) -> bool:
    """The job has a total to divide, and the sides differ by less than a core or socket a node."""
    shares = shares_of(each.terms, each.ours.outcome)
    by_socket = each.terms.scenario.has("CR_Socket")
    slack = sum(share.shape.threads * (share.shape.cores if by_socket else 1) - 1
                for share in shares)
    theirs = shares_of(each.terms, each.stock.outcome)
    gap = abs(sum(len(a.held.cpus) - len(b.held.cpus) for a, b in zip(theirs, shares)))
    as_usable = sum(a.usable_cpus(each.terms) - b.usable_cpus(each.terms)
                    for a, b in zip(theirs, shares)) == 0
    # The commands make a total of CPUs from the sockets and cores that a job asks for.
    totals = {"ntasks", "gpus", "sockets-per-node", "cores-per-socket"} & set(each.terms.request)
    return len(shares) > 1 and bool(totals) and gap > 0 and (gap <= slack or as_usable)


def _ours_is_exact(each: Comparison) -> bool:
    needed = each.terms.number("ntasks") * each.terms.number("cpus-per-task", 1)
    return sum(each.ours.outcome.cpus.values()) == needed


def _ours_is_exact_for_its_gpus(each: Comparison) -> bool:
    return all(0 <= share.cpus - each.terms.number("cpus-per-gpu") * share.count("gpu")
               < share.cpus_per_core for share in shares_of(each.terms, each.ours.outcome))


def _stock_has_a_socket_without_gpus(each: Comparison) -> bool:
    return any(len(share.sockets) * count > share.count(name)
               for name, count in each.terms.gres("socket").items()
               for share in shares_of(each.terms, each.stock.outcome))


def _stock_has_a_gpu_without_cpus(each: Comparison) -> bool:
    return each.terms.request.get("gres-flags") == "enforce-binding" and any(
        not share.sockets_of_gpu(gpu) & share.sockets
        for share in shares_of(each.terms, each.stock.outcome) for gpu in share.held.gpus)


def _stock_holds_part_of_a_socket(each: Comparison) -> bool:
    return each.terms.scenario.has("CR_Socket") and any(
        len(share.cores) % share.shape.cores for share in shares_of(each.terms, each.stock.outcome))


def _stock_counts_unusable_threads(each: Comparison) -> bool:
    return any(share.usable_cpus(each.terms) < each.terms.number("mincpus")
               for share in shares_of(each.terms, each.stock.outcome))


def _tasks_straddle_cores(each: Comparison) -> bool:
    width = each.terms.number("cpus-per-task", 1)
    return "nodes are busy" in each.ours.outcome.errors and any(
        width > share.cpus_per_core and width % share.cpus_per_core and share.cpus >= 2 * width
        for share in shares_of(each.terms, each.ours.outcome))


def _has_more_tasks_than_its_gpus_have_cpus(each: Comparison) -> bool:
    gpus = sum(share.count("gpu") for share in shares_of(each.terms, each.ours.outcome))
    return 0 < gpus * each.terms.number("cpus-per-gpu") < each.terms.number("ntasks")


def _spare_threads_differ(each: Comparison) -> bool:
    one_task_a_core = each.terms.number("ntasks-per-core") == 1 or each.terms.threads_per_core == 1
    return (one_task_a_core or each.terms.scenario.has("CR_ONE_TASK_PER_CORE")) and (
        _asks(each, "cpus-per-gpu") or _asks(each, "mincpus")
        or _asks(each, "ntasks") and len(each.ours.outcome.cpus) > 1)


def _has_fewer_cpus_than_gpu_sockets(each: Comparison) -> bool:
    terms = each.terms
    if terms.request.get("gres-flags") != "enforce-binding" or _asks(each, "cpus-per-gpu"):
        return False
    shares = shares_of(terms, each.stock.outcome)
    tasks = terms.number("ntasks", len(shares) * terms.number("ntasks-per-node", 1))
    if _asks(each, "overcommit"):
        tasks = len(shares)
    sockets = sum(len({min(share.sockets_of_gpu(gpu)) for gpu in share.held.gpus})
                  for share in shares)
    return tasks * terms.number("cpus-per-task", 1) < sockets


KNOWN = (
    Known("enforce-binding needs one of the job's CPUs beside each GPU",
          "salloc: a job with one CPU and two GPUs waits until both are on one socket.",
          _REFUSED, _has_fewer_cpus_than_gpu_sockets),
    Known("--gpus-per-socket needs GPUs on each socket of the job",
          "salloc: the count is of GPUs on each socket that is part of the job's allocation.",
          _REFUSED, _stock_has_a_socket_without_gpus),
    Known("a step gets only the CPUs of --cpus-per-gpu, whatever the job holds",
          "srun: the option gives the step that many CPUs for each of its GPUs.",
          ("with ours, srun fails",),
          lambda each: not each.stock.is_right and _has_more_tasks_than_its_gpus_have_cpus(each)),
    Known("a step of 22.05 wants whole cores for each wide task, which no plugin allocates",
          "salloc: a job is given --cpus-per-task CPUs for each task, and a CPU is a thread.",
          ("with ours, srun fails",), _tasks_straddle_cores),
    Known("srun itself refuses --cpus-per-task beside --ntasks-per-gpu",
          "srun: --ntasks-per-gpu does not go with a count of a resource for each task.",
          ("with ours, srun fails",),
          lambda each: "mutually exclusive" in each.ours.outcome.errors),
    Known("22.05 cannot tell --ntasks from the count that --ntasks-per-node implies",
          "salloc: alone, --ntasks-per-node asks for that many tasks on each node.",
          ("ours breaks a task on each node", "both break a task on each node"),
          lambda each: each.terms.number("ntasks") == each.terms.number("ntasks-per-node")),
    Known("slurmctld itself replaces a --mincpus that --ntasks-per-node exceeds",
          "salloc: beside --ntasks, --ntasks-per-node is only a maximum.",
          ("both break mincpus",), lambda each: each.stock.broken == ["mincpus"]),
    Known("a whole node must fit the partition's limit on CPUs",
          "slurm.conf: MaxCPUsPerNode and MaxCPUsPerSocket bound the CPUs of all the partition's "
          "jobs; salloc: an exclusive job is given all of a node's CPUs.",
          _REFUSED, lambda each: each.terms.whole_nodes and each.terms.scenario.has("MaxCPUsPer")),
    Known("--switches waits out its time, even on an idle cluster",
          "salloc: the job stays pending until it finds that few switches or the time is up.",
          ("ours accepts it, and it pends on an idle cluster",),
          lambda each: _asks(each, "switches")),
    Known("slurmctld itself narrows a --nodelist that is longer than the job",
          "srun: a list of more nodes than tasks is cut down to the count of tasks; the release "
          "notes of 23.02 allow a list longer than --nodes too.",
          ("both break nodelist",), lambda each: each.stock.broken == ["nodelist"]),
    Known("one task a core costs spare threads only for the tasks, and where there are threads",
          "salloc: --ntasks-per-core limits tasks; --cpus-per-gpu and --mincpus count CPUs.",
          _LESS, _spare_threads_differ),
    Known("--ntasks-per-node beside --ntasks reserves nothing more",
          "salloc: when both are given, --ntasks rules and --ntasks-per-node is only a maximum.",
          _LESS, lambda each: _asks(each, "ntasks", "ntasks-per-node")),
    Known("CR_Socket takes the fewest sockets",
          "slurm.conf: under CR_Socket a job is charged whole sockets; nothing asks for more of "
          "them than its CPUs need.",
          _LESS, lambda each: each.terms.scenario.has("CR_Socket")),
    Known("enforce-binding adds no CPUs",
          "salloc: the flag narrows which CPUs the job may be given, not how many it gets.",
          _LESS, lambda each: each.terms.request.get("gres-flags") == "enforce-binding"),
    Known("--gpus-per-socket takes the fewest sockets, and so the fewest GPUs",
          "salloc: --sockets-per-node is a minimum, and GPUs are due only on the job's sockets.",
          _LESS, _stock_takes_surplus_gpus),
    Known("--gpus-per-socket comes with a core on each of those sockets",
          "salloc: the count is of GPUs on each socket that is part of the job's allocation.",
          _MORE, _stock_leaves_a_socket_without_cpus),
    Known("enforce-binding takes a core or socket beside each GPU",
          "salloc: a job with one CPU and two GPUs waits until both are on one socket.",
          _MORE, _stock_has_a_gpu_without_cpus),
    Known("under CR_Socket a job can use all of its sockets",
          "slurm.conf: sockets are the consumable resource, and a job is charged whole ones.",
          _MORE, _stock_holds_part_of_a_socket),
    Known("--mincpus counts the threads that the job may use",
          "salloc: --threads-per-core is the most threads of a core that the job's layout uses.",
          _MORE, _stock_counts_unusable_threads),
    Known("a job gets no more CPUs than its tasks need",
          "salloc: --ntasks asks for enough resources for that many tasks.",
          _LESS, _ours_is_exact),
    Known("a node gives no more CPUs than its own GPUs need",
          "salloc: --cpus-per-gpu is a count for each GPU that is allocated.",
          _LESS, lambda each: _asks(each, "cpus-per-gpu") and _ours_is_exact_for_its_gpus(each)),
    Known("a job with whole nodes can use all of their CPUs",
          "salloc: --core-spec and --thread-spec imply --exclusive, which gives the job every CPU "
          "that is not specialized.",
          _MORE, _stock_withholds_part_of_a_node),
    Known("tasks divide differently among the same nodes, and so round differently",
          "salloc: --ntasks and --gpus are totals, with no promise of their division; a job is "
          "charged whole cores or sockets.",
          _LESS + _MORE, _only_rounding_differs),
)


def explanation(comparison: Comparison, kind: str) -> Optional[Known]:
    """Why one of the comparison's findings is meant, if it is."""
    return next((known for known in KNOWN
                 if kind in known.findings and known.applies(comparison)), None)
