"""Runs the HPC2N log first come, first served.

The queue and the clock are kept here, so that weeks pass in seconds. slurmctld decides whether
and where the job at the head of the queue starts.
"""

import heapq
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from harness import Nodes

from .controller import Ask, Controller

NODES = Nodes("n[1-120]", sockets=2, cores=1, memory=1024, cloud=True)
# Its CPUs anywhere, or on as few nodes as can hold them.
LAYOUTS = ("anywhere", "fewest-nodes")
_CPUS = len(NODES.each_name) * NODES.sockets
_ARRIVAL_SPEED = 2  # The log's own load is 42%, which leaves little to wait for.


@dataclass(frozen=True)
class Logged:
    submit: float
    seconds: int
    ask: Ask


def read_jobs(traces: Path, layout: str) -> list[Logged]:
    jobs = []
    for fields in map(str.split, (traces / "hpc2n.swf").read_text().splitlines()):
        if fields and not fields[0].startswith(";") and int(fields[3]) > 0:
            cpus = int(fields[4])
            nodes = math.ceil(cpus / NODES.sockets) if layout == "fewest-nodes" else 0
            jobs.append(Logged(int(fields[1]) / _ARRIVAL_SPEED, int(fields[3]), Ask(cpus, nodes)))
    return jobs


def run(controller: Controller, jobs: Sequence[Logged]) -> tuple[float, float]:
    """The utilisation of the CPUs until the last job ends, and the mean wait in seconds."""
    running: list[tuple[float, int]] = []
    now = waited = 0.0
    for job in jobs:
        now = max(now, job.submit)
        while True:
            while running and running[0][0] <= now:
                controller.end(heapq.heappop(running)[1])
            if started := controller.start(job.ask):
                break
            if not running:
                raise RuntimeError(f"an idle cluster refused {job.ask}")
            now = running[0][0]
        heapq.heappush(running, (now + job.seconds, started))
        waited += now - job.submit
    work = sum(job.seconds * job.ask.tasks for job in jobs)
    return work / _CPUS / (max(running)[0] - jobs[0].submit), waited / len(jobs)
