"""Measures what a job holds, and compares it with what is expected.

An expectation maps quantities to a number or to {"min": ..., "max": ...}. Beside the quantities
of `measure`, it may have `on` (the job's nodes are among these), `includes` (these are among the
job's nodes), `each_node` (an expectation for every node alone) and `per_node` (one by node name).
"""

import collections
import re
from typing import Any, Iterator, Mapping

from .hostlist import expand_names, expand_numbers
from .records import Holding, Job, parse_fields
from .spec import ClusterSpec, Nodes

Expectation = Mapping[str, Any]

_RATIOS = {"cpus_per_gpu": ("cpus", "gpus"), "memory_per_gpu": ("memory", "gpus"),
           "gpus_per_socket": ("gpus", "sockets")}


def unmet(expected: Expectation, job: Job, spec: ClusterSpec) -> Iterator[str]:
    yield from _unmet_on(expected, job, spec, list(job.holdings))


def within(value: float, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        return bool(wanted.get("min", value) <= value <= wanted.get("max", value))
    return bool(value == wanted)


def measure(job: Job, spec: ClusterSpec, nodes: list[str]) -> dict[str, float]:
    """Quantities summed over some of the job's nodes."""
    totals: dict[str, float] = collections.defaultdict(int)
    for node in nodes:
        for name, value in _measure_node(job.holdings[node], spec.group_of(node)).items():
            totals[name] += value
    for name, (above, below) in _RATIOS.items():
        totals[name] = totals[above] / totals[below] if totals[below] else float("nan")
    totals["switches"] = _groups_spanned(spec.switches, nodes)
    totals["blocks"] = _groups_spanned(spec.blocks, nodes)
    totals["charged_cpus"] = int(job["NumCPUs"])
    totals["tasks"] = int(job["NumTasks"].replace("N/A", "0"))
    return dict(totals)


def _unmet_on(expected: Expectation, job: Job, spec: ClusterSpec,
              nodes: list[str]) -> Iterator[str]:
    measured = measure(job, spec, nodes)
    for name, wanted in expected.items():
        if name in ("on", "includes"):
            named = set(expand_names(wanted) if isinstance(wanted, str) else wanted)
            if not (set(nodes) <= named if name == "on" else named <= set(nodes)):
                yield f"it is on {nodes}, against {name}={wanted}"
        elif name in ("each_node", "per_node"):
            by_node = dict.fromkeys(nodes, wanted) if name == "each_node" else wanted
            for node, inner in by_node.items():
                yield from (_unmet_on(inner, job, spec, [node]) if node in nodes
                            else [f"it is not on {node}"])
        else:
            value = measured.get(name, 0) if ":" in name else measured[name]
            if not within(value, wanted):
                yield f"{name} on {','.join(nodes)} is {value}, not {wanted}"


def _measure_node(holding: Holding, shape: Nodes) -> dict[str, int]:
    devices = shape.each_gpu
    reachable = holding.gpus | holding.shared_gpus
    sockets = {shape.socket_of(cpu) for cpu in holding.cpus}
    beside = [set(devices[index].sockets or range(shape.sockets)) for index in reachable]
    near = set().union(*beside)
    special = re.search(r"CpuSpecList=(\S+)", shape.extra, re.IGNORECASE)
    return {
        "nodes": 1,
        "cpus": len(holding.cpus),
        "cores": len({cpu // shape.threads for cpu in holding.cpus}),
        "sockets": len(sockets),
        "memory": holding.memory,
        "gpus": len(holding.gpus),
        "shard": holding.count("shard"),
        "mps": holding.count("mps"),
        "shared_gpus": len(holding.shared_gpus),
        "reachable_gpus": len(reachable),
        "remote_cpus": sum(shape.socket_of(cpu) not in near for cpu in holding.cpus),
        "remote_gpus": sum(not bound & sockets for bound in beside),
        "gpu_links": sum(int(links.split(",")[other]) for index in holding.gpus
                         for other in holding.gpus
                         if other > index and (links := devices[index].links)),
        "special_cpus": len(holding.cpus & set(expand_numbers(special[1] if special else ""))),
        **collections.Counter(f"gpus:{devices[index].type}" for index in holding.gpus),
        **collections.Counter(f"gpus:socket{socket}" for index in holding.gpus
                              for socket in devices[index].sockets),
        **collections.Counter(f"cpus:socket{shape.socket_of(cpu)}" for cpu in holding.cpus),
        **{f"gres:{gres.name}": gres.count for gres in holding.gres},
    }


def _groups_spanned(lines: Mapping[str, str], nodes: list[str]) -> int:
    members = (expand_names(parse_fields(line).get("Nodes", "")) for line in lines.values())
    return sum(not set(nodes).isdisjoint(group) for group in members)
