"""What a request means by Slurm's manual, and what a job holds, in the same units."""

import re
from dataclasses import dataclass
from typing import Optional, Sequence

from harness import Holding, Nodes

from .requests import Request
from .reservations import Reservation
from .scenarios import Scenario


def setting(name: str, line: str) -> Optional[str]:
    match = re.search(rf"\b{name}=(\S+)", line)
    return match[1] if match else None


@dataclass(frozen=True)
class Terms:
    request: Request
    scenario: Scenario
    reservations: Sequence[Reservation] = ()

    def number(self, name: str, default: int = 0) -> int:
        return int(self.request.get(name, default))

    def partition_number(self, name: str) -> int:
        return int(setting(name, self.scenario.spec.partitions["main"]) or 0)

    @property
    def node_range(self) -> tuple[int, int]:
        least, _, most = self.request.get("nodes", "1-999").partition("-")
        # Slurm lowers the count of nodes to that of tasks, with a warning.
        return min(int(least), self.number("ntasks", 999)), int(most or least)

    @property
    def whole_nodes(self) -> bool:
        return (self.request.get("exclusive") in ("", "topo") or self.specializes
                or self.scenario.has("OverSubscribe=EXCLUSIVE"))

    @property
    def specializes(self) -> bool:
        return "thread-spec" in self.request or "core-spec" in self.request

    @property
    def threads_per_core(self) -> int:
        single = self.request.get("hint") in ("nomultithread", "compute_bound", "memory_bound")
        return 1 if single else self.number("threads-per-core", 999)

    def gres(self, per: str) -> dict[str, int]:
        """Counts by name, such as gpu or gpu:a, for each job, node, socket or task."""
        gpus = self.request.get("gpus" if per == "job" else f"gpus-per-{per}")
        entries = [f"gpu:{each}" for each in gpus.split(",")] if gpus else []
        other = self.request.get({"node": "gres", "task": "tres-per-task"}.get(per, ""), "")
        entries += filter(None, other.replace("gres/", "").split(","))
        if per == "job" and "ntasks-per-gpu" in self.request and "ntasks" in self.request:
            entries.append(f"gpu:{self.number('ntasks') // self.number('ntasks-per-gpu')}")
        return {name: int(count) for name, _, count in (e.rpartition(":") for e in entries)}


@dataclass(frozen=True)
class Share:
    """A job's part of one node."""

    node: str
    shape: Nodes
    held: Holding
    cpus: int  # as the job is told

    @property
    def cores(self) -> set[int]:
        return {cpu // self.shape.threads for cpu in self.held.cpus}

    @property
    def cpus_per_core(self) -> int:
        return 1 if setting("CPUs", self.shape.extra) else self.shape.threads

    @property
    def features(self) -> list[str]:
        return (setting("Features", self.shape.extra) or "").split(",")

    @property
    def sockets(self) -> set[int]:
        return {self.shape.socket_of(cpu) for cpu in self.held.cpus}

    def sockets_of_gpu(self, gpu: int) -> set[int]:
        return set(self.shape.each_gpu[gpu].sockets or range(self.shape.sockets))

    def count(self, name: str) -> int:
        """A GRES that is not consumed counts as far as the node has it."""
        for gres in self.shape.gres:
            if gres.startswith(f"{name}:no_consume:"):
                return int(gres.rpartition(":")[2])
        kind = name.removeprefix("gpu:")
        if kind != name:
            return sum(self.shape.each_gpu[gpu].type == kind for gpu in self.held.gpus)
        return self.held.count(name)

    def usable_cpus(self, terms: Terms) -> int:
        return min(self.cpus, len(self.cores) * min(self.cpus_per_core, terms.threads_per_core))
