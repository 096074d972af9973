"""The description of a cluster."""

from dataclasses import dataclass, field
from typing import Mapping, Optional, Sequence

from .hostlist import expand_names


@dataclass(frozen=True)
class Gpus:
    """Like GPUs of one node."""

    count: int = 1
    type: Optional[str] = None
    sockets: Sequence[int] = ()  # the sockets that they are bound to; none means unbound
    links: Optional[str] = None  # as Links= in gres.conf


@dataclass(frozen=True)
class Nodes:
    """Like nodes."""

    names: str  # such as n[1-4]
    sockets: int = 2
    cores: int = 4  # per socket
    threads: int = 1  # per core
    memory: int = 16000  # MiB
    gpus: Sequence[Gpus] = ()
    shard: int = 0  # per GPU
    mps: int = 0  # per GPU
    gres: Sequence[str] = ()  # further GRES with no device file, such as bandwidth:no_consume:4
    extra: str = ""  # appended to the NodeName line
    cloud: bool = False  # no slurmd: jobs are allocated, and stay CONFIGURING
    cloud_address: str = "127.0.0.1"
    dynamic: bool = False  # not in slurm.conf: its slurmd registers it. Needs MaxNodeCount.

    @property
    def each_name(self) -> list[str]:
        return expand_names(self.names)

    @property
    def each_gpu(self) -> list[Gpus]:
        """One entry for each device, in the order of their indices: slurmd groups them by type."""
        types = [group.type for group in self.gpus]
        groups = sorted(self.gpus, key=lambda group: types.index(group.type))
        return [group for group in groups for _ in range(group.count)]

    def socket_of(self, cpu: int) -> int:
        return cpu // (self.cores * self.threads)


@dataclass(frozen=True)
class ClusterSpec:
    nodes: Sequence[Nodes]
    # Name -> the rest of its line, in slurm.conf and in topology.conf.
    partitions: Mapping[str, str] = field(default_factory=lambda: {"main": "Nodes=ALL Default=YES"})
    switches: Mapping[str, str] = field(default_factory=dict)
    blocks: Mapping[str, str] = field(default_factory=dict)
    block_sizes: Sequence[int] = ()
    # slurm.conf settings over the defaults; None removes a default.
    settings: Mapping[str, Optional[str]] = field(default_factory=dict)
    # Added to the SchedulerParameters that make the cluster answer quickly.
    scheduler: Sequence[str] = ()
    # ledger.conf settings over Audit=always; None removes that.
    ledger: Mapping[str, Optional[str]] = field(default_factory=dict)
    # Further files beside slurm.conf, by name. These replace generated ones.
    files: Mapping[str, str] = field(default_factory=dict)
    accounting: bool = False  # a private slurmdbd and MariaDB
    configless: bool = False  # each slurmd fetches its configuration from slurmctld

    def group_of(self, node: str) -> Nodes:
        return next(group for group in self.nodes if node in group.each_name)
