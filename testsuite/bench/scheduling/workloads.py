"""The seeded workloads: a cluster, the jobs that fill it, and the jobs that then queue."""

import enum
import random
from dataclasses import dataclass, field
from typing import Callable, Mapping

from harness import ClusterSpec, Gpus, Nodes

CORES = 64
GPUS = 8
LEAF_NODES = 32
_FILL_ARRAYS = 400  # sbatch costs more than the job does, so like jobs go in arrays
_SETTINGS = {
    "MaxJobCount": "1000000", "MaxArraySize": "1000000", "GresTypes": "gpu",
    "SlurmctldDebug": "error", "SlurmdTimeout": "0",
    # The nodes stay asleep, as a restart takes those that are waking out of service.
    "ResumeRate": "1",
}


class Kind(enum.Enum):
    BACKFILL = "tested"
    PREEMPT = "started"
    TURNOVER = "submitted, started and finished"


@dataclass(frozen=True)
class Demand:
    options: str
    nodes: float  # how many nodes' worth it takes of whatever runs out first


Draw = Callable[[random.Random], Demand]


def _cores(count: int, nodes: int = 1) -> Demand:
    return Demand(f"-N{nodes} --ntasks-per-node={count}", nodes * count / CORES)


def _gpus(count: int, nodes: int = 1) -> Demand:
    return Demand(f"-N{nodes} --gres=gpu:{count} --ntasks-per-node={count} -c4",
                  nodes * count / GPUS)


def _small(rng: random.Random) -> Demand:
    return _cores(rng.choice([8, 16, 24, 32]))


def _half_or_whole(rng: random.Random) -> Demand:
    return _cores(rng.choice([32, 64]))


def _running_mpi(rng: random.Random) -> Demand:
    return _cores(rng.choice([32, 64]), rng.choice([1, 2, 4, 8, 16, 32]))


def _queued_mpi(rng: random.Random) -> Demand:
    nodes = rng.choice([2, 4, 8, 16, 32, 64, 128])
    return Demand(f"-n{nodes * CORES}", nodes) if rng.random() < 0.3 else _cores(CORES, nodes)


def _gpu(rng: random.Random) -> Demand:
    return _gpus(rng.choice([1, 2, 4, 8]), rng.choice([1, 1, 2, 4]))


def _urgent(rng: random.Random) -> Demand:
    demand = _cores(rng.choice([32, 64]), rng.randint(1, 8))
    return Demand(f"-p urgent {demand.options}", demand.nodes)


@dataclass(frozen=True)
class Workload:
    name: str
    running: Draw
    queued: Draw
    smallest: Demand  # fills the gaps, so that the queue cannot start
    kind: Kind = Kind.BACKFILL
    rows: int = 1
    tree: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)

    def cluster(self, nodes: int) -> ClusterSpec:
        sharing = f"FORCE:{self.rows}" if self.rows > 1 else "NO"
        partitions = {"main": f"Nodes=ALL Default=YES OverSubscribe={sharing}"}
        if self.kind is Kind.PREEMPT:
            partitions["urgent"] = "Nodes=ALL PriorityTier=2 PreemptMode=OFF"
        gpus = [Gpus(GPUS // 2, sockets=[socket]) for socket in (0, 1)]
        return ClusterSpec(
            [Nodes(f"n[1-{nodes}]", cores=CORES // 2, memory=512000, gpus=gpus, cloud=True)],
            partitions, _switches(nodes) if self.tree else {}, ledger={"Audit": None},
            settings={**_SETTINGS, **self.settings})

    def fill(self, nodes: int, seed: int) -> list[tuple[str, int]]:
        """The options and the size of each array. Together they nearly fill the cluster."""
        rng = random.Random(seed)
        room = nodes * self.rows * (0.5 if self.kind is Kind.TURNOVER else 0.98)
        demands = []
        while room > 0:
            demands.append(self.running(rng))
            room -= demands[-1].nodes
        size = max(1, len(demands) // _FILL_ARRAYS)
        room += sum(demand.nodes for demand in demands)
        arrays = []
        for demand in demands:
            if demand.nodes * size <= room:
                room -= demand.nodes * size
                arrays.append((_with_limit(demand, rng), size))
        return arrays

    def gap_filler(self, nodes: int) -> tuple[str, int]:
        return f"{self.smallest.options} -t1440", int(nodes * self.rows / self.smallest.nodes)

    def queue(self, nodes: int, count: int, seed: int) -> list[str]:
        rng = random.Random(seed + 1)
        jobs: list[str] = []
        while len(jobs) < count:
            demand = self.queued(rng)
            if demand.nodes <= nodes / 2:
                jobs.append(_with_limit(demand, rng))
        return jobs


def _with_limit(demand: Demand, rng: random.Random) -> str:
    return f"{demand.options} -t{rng.randint(60, 2880)}"


def _switches(nodes: int) -> dict[str, str]:
    leaves = {f"leaf{index}": f"Nodes=n[{first}-{min(first + LEAF_NODES - 1, nodes)}]"
              for index, first in enumerate(range(1, nodes + 1, LEAF_NODES))}
    return {**leaves, "root": f"Switches=leaf[0-{len(leaves) - 1}]"}


WORKLOADS = {workload.name: workload for workload in (
    Workload("small", _small, _small, _cores(8)),
    Workload("gpu", _gpu, _gpu, _gpus(1)),
    Workload("tree", _running_mpi, _queued_mpi, _cores(32), tree=True),
    Workload("force4", _half_or_whole, _half_or_whole, _cores(32), rows=4),
    Workload("mpi", _running_mpi, _queued_mpi, _cores(32)),
    Workload("preempt", _small, _urgent, _cores(8), Kind.PREEMPT,
             settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}),
    Workload("turnover", _small, _small, _cores(8), Kind.TURNOVER),
)}
