"""The clusters: the same mixed nodes, under each family of settings."""

import dataclasses
from dataclasses import dataclass, field
from typing import Mapping, Optional, Sequence

from harness import ClusterSpec, Gpus, Nodes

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


@dataclass(frozen=True)
class Scenario:
    name: str
    spec: ClusterSpec
    since: tuple[int, int] = (0, 0)
    reserved_cores: Mapping[str, int] = field(default_factory=dict)  # by node, for another user

    def on(self, release: tuple[int, int]) -> "Scenario":
        """From 25.11, a GPU can be near one socket or all, but not some."""
        if release < (25, 11):
            return self
        nodes = [dataclasses.replace(group, gpus=[
            dataclasses.replace(gpus, sockets=gpus.sockets[:1]) for gpus in group.gpus])
            for group in self.spec.nodes]
        return dataclasses.replace(self, spec=dataclasses.replace(self.spec, nodes=nodes))

    def has(self, word: str) -> bool:
        """Whether a setting of the cluster or of its partition contains this."""
        return any(word in (value or "")
                   for value in [*self.spec.settings.values(), self.spec.partitions["main"]])


def _spec(parameters: str = "CR_Core_Memory", partition: str = "",
          extras: Optional[Mapping[str, str]] = None, scheduler: Sequence[str] = (),
          **settings: str) -> ClusterSpec:
    extras = extras or {}
    nodes = [dataclasses.replace(group, extra=f"{group.extra} {extras.get(group.names, '')}")
             for group in _NODES]
    return ClusterSpec(
        nodes, {"main": f"Nodes=ALL Default=YES {partition}"},
        settings={"SelectTypeParameters": parameters, "EnforcePartLimits": "ALL", "MinJobAge": "2",
                  "AllowSpecResourcesUsage": "YES", "MCSPlugin": "mcs/user",
                  "MCSParameters": "ondemand,ondemandselect", **settings},
        scheduler=["max_switch_wait=86400", *scheduler])


SCENARIOS = {scenario.name: scenario for scenario in (
    Scenario("core", _spec()),
    Scenario("cpu", _spec("CR_CPU_Memory")),
    Scenario("socket", _spec("CR_Socket_Memory")),
    Scenario("one-task-per-core", _spec("CR_Core_Memory,CR_ONE_TASK_PER_CORE")),
    Scenario("pack", _spec("CR_Core,CR_CORE_DEFAULT_DIST_BLOCK,CR_Pack_Nodes",
                           scheduler=["pack_serial_at_end"])),
    Scenario("least-loaded", _spec("CR_Core_Memory,CR_LLN", extras={"n[1-2]": "Weight=5"})),
    Scenario("gpu-defaults", _spec(partition="DefCpuPerGPU=2 DefMemPerGPU=1500")),
    Scenario("max-cpus", _spec(partition="MaxCPUsPerNode=6")),
    Scenario("specialized", _spec(extras={
        "n[1-2]": "CoreSpecCount=1 MemSpecLimit=2000", "n[5-6]": "CpuSpecList=0,5"})),
    Scenario("cores-as-cpus", _spec(extras={"n[1-2]": "CPUs=8", "n8": "CPUs=4"})),
    Scenario("tree", dataclasses.replace(
        _spec(), switches={**_LEAVES, "top": "Switches=s[1-3]"})),
    Scenario("dragonfly", dataclasses.replace(
        _spec(TopologyParam="dragonfly"), switches={**_LEAVES, "top": "Switches=s[1-3]"})),
    Scenario("share", _spec(partition="OverSubscribe=YES:2")),
    Scenario("force", _spec(partition="OverSubscribe=FORCE:2")),
    Scenario("exclusive", _spec(partition="OverSubscribe=EXCLUSIVE")),
    Scenario("reserved", _spec(partition="ExclusiveUser=YES"),
             reserved_cores={"n1": 3, "n4": 2, "n6": 8}),
    Scenario("block", dataclasses.replace(
        _spec(), blocks={f"b{n}": f"Nodes=n[{2 * n - 1}-{2 * n}]" for n in range(1, 5)},
        block_sizes=[2, 4, 8]), since=(24, 5)),
    Scenario("socket-limit", _spec("CR_Core_Memory,MULTIPLE_SHARING_GRES_PJ,LL_SHARED_GRES",
                                   "MaxCPUsPerSocket=4"), since=(23, 11)),
)}
