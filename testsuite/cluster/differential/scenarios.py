"""The clusters: the same mixed nodes, under a level of each factor."""

import dataclasses
import functools
import random
from dataclasses import dataclass
from typing import Mapping, Optional

from harness import ClusterSpec, Gpus, Nodes

from .levels import FACTORS, Level, Release, factors_of
from .pairs import covering_set

_LINKED = [Gpus(1, "a", [index // 2], links) for index, links
           in enumerate(["-1,2,1,0", "2,-1,0,1", "1,0,-1,2", "0,1,2,-1"])]
_NODES = (
    Nodes("n[1-2]", 2, 4, 2, 32000, _LINKED, shard=4, gres=["nic:2"], extra="Features=red,fast"),
    Nodes("n3", 2, 6, 1, 24000, [Gpus(2, "a", [0]), Gpus(1, "b", [1])], mps=100,
          extra="Features=red"),
    Nodes("n4", 1, 8, 1, 8000, [Gpus(2, "b")], gres=["nic:4", "disk:no_consume:2"],
          extra="Features=blue,fast"),
    Nodes("n[5-6]", 2, 4, 1, 16000, gres=["disk:no_consume:2"], extra="Features=blue"),
    Nodes("n7", 4, 2, 2, 12000, [Gpus(1, "b", [0, 1]), Gpus(1, "b", [2, 3])],
          extra="Features=red"),
    Nodes("n8", 1, 4, 2, 4000, extra="Features=blue"),
)
_LEAVES = {"s1": "Nodes=n[1,3,5]", "s2": "Nodes=n[2,4]", "s3": "Nodes=n[6-8]"}
_BLOCKS = {f"b{n}": f"Nodes=n[{2 * n - 1}-{2 * n}]" for n in range(1, 5)}
_SETTINGS = {
    "EnforcePartLimits": "ALL", "MinJobAge": "2", "AllowSpecResourcesUsage": "YES",
    # Nothing may change with the time that a round takes.
    "PriorityType": "priority/basic", "SchedulerTimeSlice": "60000"}
# Each message costs less without munged.
_WITHOUT_MUNGE = {"AuthType": "auth/none", "CredType": "cred/none"}


@dataclass(frozen=True)
class Scenario:
    name: str
    choices: Mapping[str, str]  # a level by factor; the other factors have their first
    release: Release = (0, 0)

    def level(self, factor: str) -> str:
        return self.choices.get(factor) or next(iter(FACTORS[factor]))

    @functools.cached_property
    def levels(self) -> list[Level]:
        return [FACTORS[factor][self.level(factor)] for factor in FACTORS]

    @property
    def since(self) -> Release:
        return max(level.since for level in self.levels)

    @property
    def qos(self) -> Mapping[str, str]:
        return FACTORS["limits"][self.level("limits")].qos

    def on(self, release: Release) -> "Scenario":
        return dataclasses.replace(self, release=release)

    def has(self, word: str) -> bool:
        """Whether a setting of the cluster or of its partition contains this."""
        return any(word in (value or "")
                   for value in [*self.spec.settings.values(), self.spec.partitions["main"]])

    def __str__(self) -> str:
        return " ".join(f"{factor}={self.level(factor)}" for factor, levels in FACTORS.items()
                        if self.level(factor) != next(iter(levels))) or "defaults"

    @functools.cached_property
    def spec(self) -> ClusterSpec:
        topology = self.level("topology")
        is_tree = topology in ("tree", "dragonfly")
        blocks = dict(_BLOCKS) if topology == "block" else {}
        if self.level("dynamic-node") == "on" and self.release < (25, 5):
            blocks.pop("b4", None)  # these releases need each node of a block in slurm.conf
        return ClusterSpec(
            [self._group(group) for group in _NODES], self._partitions(),
            switches={**_LEAVES, "top": "Switches=s[1-3]"} if is_tree else {},
            blocks=blocks, block_sizes=[size for size in (2, 4, 8) if size <= 2 * len(blocks)],
            settings=self._settings(), accounting=bool(self.qos),
            scheduler=["max_switch_wait=86400",
                       *(word for level in self.levels for word in level.scheduler)],
            configless=self.level("configless") == "on")

    def _group(self, group: Nodes) -> Nodes:
        extras = [level.nodes[group.names] for level in self.levels if group.names in level.nodes]
        # From 25.11, a GPU can be near one socket or all, but not some.
        gpus = [dataclasses.replace(gpus, sockets=gpus.sockets[:1]) for gpus in group.gpus]
        return dataclasses.replace(
            group, extra=" ".join([group.extra, *extras]),
            gpus=gpus if self.release >= (25, 11) else group.gpus,
            cloud=group.names == "n[5-6]" and self.level("power-saving") == "on",
            dynamic=group.names == "n8" and self.level("dynamic-node") == "on")

    def _partitions(self) -> dict[str, str]:
        shared = " ".join(level.partition for level in self.levels if level.partition)
        partitions = {"main": f"Nodes=ALL Default=YES PriorityTier=2 {shared}"}
        if self.level("preemption") in ("cancel", "suspend"):
            partitions["low"] = f"Nodes=ALL PriorityTier=1 {shared}"
        if self.level("reservation") != "none":
            partitions.update(plain="Nodes=ALL", pool="Nodes=n[1-2]")  # for reservations only
        return partitions

    def _settings(self) -> dict[str, Optional[str]]:
        # A configless slurmd asks for its configuration through munged, and srun learns of a
        # dynamic node's address from a signed credential.
        needs_munge = "on" in (self.level("configless"), self.level("dynamic-node"))
        settings = {**_SETTINGS, **({} if needs_munge else _WITHOUT_MUNGE)}
        for name, value in (item for level in self.levels for item in level.settings.items()):
            settings[name] = f"{settings[name]},{value}" if name in settings else value
        return dict(settings)


_NAMED: Mapping[str, Mapping[str, str]] = {
    "core": {},
    "cpu": {"unit": "cpu"},
    "socket": {"unit": "socket"},
    "one-task-per-core": {"placement": "one-task-per-core"},
    "pack": {"unit": "core-without-memory", "placement": "pack"},
    "least-loaded": {"placement": "least-loaded"},
    "gpu-defaults": {"partition": "gpu-defaults"},
    "max-cpus": {"partition": "max-cpus"},
    "specialized": {"cores": "specialized"},
    "cores-as-cpus": {"cores": "as-cpus"},
    "tree": {"topology": "tree"},
    "dragonfly": {"topology": "dragonfly"},
    "share": {"sharing": "yes"},
    "force": {"sharing": "force"},
    "exclusive": {"sharing": "exclusive"},
    "reserved": {"sharing": "exclusive-user", "reservation": "cores"},
    "block": {"topology": "block"},
    "socket-limit": {"partition": "socket-limit", "shares": "across-gpus"},
    "preempt": {"preemption": "cancel"},
}
SCENARIOS = {name: Scenario(name, choices) for name, choices in _NAMED.items()}


@functools.cache
def scenarios_of(release: Release, seed: int) -> dict[str, Scenario]:
    """The named scenarios that the release has, and then pairs-0, pairs-1 and so on."""
    covering = covering_set(factors_of(release), random.Random(f"{seed} pairs"))
    scenarios = [*SCENARIOS.values(),
                 *(Scenario(f"pairs-{number}", each) for number, each in enumerate(covering))]
    return {each.name: each.on(release) for each in scenarios if each.since <= release}
