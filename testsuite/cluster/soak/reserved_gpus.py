"""Reservations of GPUs that come and go, and whether jobs keep to their own side of them."""

import itertools
import random
import re
import time
from dataclasses import dataclass, field
from typing import Callable, Iterator, Sequence

from harness import Job
from harness.cluster import parse_time

from .site import GPU_NODES, GPU_TYPES, Site

_AT_ONCE = 3
_SIZES = (("gpu", 1), ("gpu:new", 1), ("gpu", 3), ("gpu:old", 2), ("gpu", 2), ("gpu:old", 1))


@dataclass
class GpuReservation:
    """Slurm does not show which devices it has, so they are learnt from the jobs."""

    name: str
    node: str
    gres: str  # gpu, or with its type gpu:new
    count: int
    made: float
    used_inside: set[int] = field(default_factory=set)
    used_outside: set[int] = field(default_factory=set)

    @property
    def requests(self) -> list[str]:
        """For jobs inside it, and for jobs outside it that want its node."""
        return [f"--reservation={self.name} --gres={self.gres}:1", f"-w {self.node} --gres=gpu:1"]

    def note(self, job: Job) -> None:
        if job.fields.get("Reservation") == self.name:
            assert job.nodes == [self.node], f"job {job.id} has left {self}"
            self.used_inside |= job.holdings[self.node].gpus
        elif self.node in job.holdings and parse_time(job["StartTime"]).timestamp() > self.made:
            self.used_outside |= job.holdings[self.node].gpus

    def is_kept(self) -> bool:
        """Whether some choice of its devices explains all that jobs have held since it was made."""
        its_kind = {index for index, kind in enumerate(GPU_TYPES)
                    if self.gres in ("gpu", f"gpu:{kind}")}
        possible = its_kind - self.used_outside
        return self.used_inside <= possible and len(self.used_inside) <= self.count <= len(possible)


class ReservedGpus:
    def __init__(self, site: Site, rng: random.Random, new_name: Callable[[], str]) -> None:
        self._site, self._rng, self._new_name = site, rng, new_name
        self._sizes = itertools.cycle(_SIZES)
        self._displaced: set[str] = set()
        self.current: list[GpuReservation] = []

    def replace_oldest(self) -> None:
        if len(self.current) == _AT_ONCE:
            self._site.delete_reservation(self.current.pop(0).name)
        name, node = self._new_name(), self._rng.choice(GPU_NODES)
        gres, count = next(self._sizes)
        if self._site.attempt(f"scontrol create reservation={name} users=root start=now "
                              f"duration=1000 flags=ignore_jobs partition=any nodes={node} "
                              f"tres=gres/{gres}={count},cpu=4"):
            self.current.append(GpuReservation(name, node, gres, count, time.time()))
            self._check_size(self.current[-1])

    def forget_unsaved(self) -> None:
        """SIGKILL loses the reservations that Slurm has not saved yet."""
        state = (self._site.directory / "state/resv_state").read_bytes()
        self.current = [each for each in self.current if f"{each.name}\0".encode() in state]

    def note_renumbering(self) -> None:
        """Slurm saves reserved GRES by node index, so under any plugin they go to another node."""
        self._displaced.update(reservation.name for reservation in self.current)

    def broken(self, jobs: Sequence[Job]) -> Iterator[str]:
        judged = [job for job in jobs
                  if job.is_running and job.fields.get("Reservation") not in self._displaced]
        for reservation in self.current:
            if reservation.name in self._displaced:
                continue
            for job in judged:
                reservation.note(job)
            if not reservation.is_kept():
                yield f"jobs did not keep to {reservation}"

    def _check_size(self, reservation: GpuReservation) -> None:
        # 24.11 can list no reservation while one of cores has lost a node.
        shown = self._site.run(f"scontrol show reservation {reservation.name}", check=False)
        if shown.returncode == 0:
            counts = re.findall(r"gres/gpu=(\d+)", shown.stdout)
            assert counts == [str(reservation.count)], f"{reservation} became {shown.stdout}"
