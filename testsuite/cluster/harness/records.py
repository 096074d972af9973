"""Jobs and nodes, as `scontrol -d show` prints them."""

import re
from dataclasses import dataclass
from typing import Mapping

from .hostlist import expand_names, expand_numbers

_HOLDING = re.compile(r"^ +Nodes=(\S+) CPU_IDs=(\S*) Mem=(\d+) GRES=(\S*)$", re.MULTILINE)
_GRES = re.compile(r"([^,(]+)(?:\(([^)]*)\))?")
_SUFFIXES = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


@dataclass(frozen=True)
class Gres:
    name: str  # gpu, or with its type gpu:a100
    count: int
    devices: frozenset[int]

    def is_a(self, name: str) -> bool:
        return name in (self.name, self.name.split(":")[0])


@dataclass(frozen=True)
class Holding:
    """What a job has on one node. CPUs are numbered by socket, then core, then thread."""

    cpus: frozenset[int]
    memory: int
    gres: tuple[Gres, ...]

    def count(self, name: str) -> int:
        return sum(gres.count for gres in self.gres if gres.is_a(name))

    def devices(self, name: str) -> frozenset[int]:
        return frozenset(index for gres in self.gres if gres.is_a(name) for index in gres.devices)

    @property
    def gpus(self) -> frozenset[int]:
        return self.devices("gpu")

    @property
    def shared_gpus(self) -> frozenset[int]:
        return self.devices("shard") | self.devices("mps")


@dataclass(frozen=True)
class Job:
    fields: Mapping[str, str]
    holdings: Mapping[str, Holding]

    def __getitem__(self, name: str) -> str:
        return self.fields[name]

    @property
    def id(self) -> int:
        return int(self["JobId"])

    @property
    def state(self) -> str:
        return self["JobState"]

    @property
    def is_running(self) -> bool:
        return self.state in ("RUNNING", "CONFIGURING")

    @property
    def nodes(self) -> list[str]:
        return expand_names(self["NodeList"].replace("(null)", ""))


@dataclass(frozen=True)
class Node:
    fields: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields[name]

    @property
    def gres_in_use(self) -> tuple[Gres, ...]:
        return parse_gres(self.fields.get("GresUsed", ""))

    def used(self, name: str) -> int:
        return sum(gres.count for gres in self.gres_in_use if gres.is_a(name))


def parse_fields(text: str) -> dict[str, str]:
    """Name=value words. A value ends at the first space, and the first of a name counts."""
    return dict(reversed(re.findall(r"(?<!\S)([A-Za-z][\w/:]*)=(\S*)", text)))


def parse_records(text: str, key: str) -> dict[str, dict[str, str]]:
    return {fields[key]: fields for fields in map(parse_fields, _split(text, key))}


def parse_jobs(text: str) -> dict[int, Job]:
    jobs = [Job(parse_fields(record), _parse_holdings(record)) for record in _split(text, "JobId")]
    return {job.id: job for job in jobs}


def parse_gres(text: str) -> tuple[Gres, ...]:
    """Reads gpu:a:2(IDX:0-1), shard:2(2/4,0/4), bandwidth(CNT:4) and their like."""
    entries = []
    for label, detail in _GRES.findall(text.replace(":(null)", "")):
        if detail.startswith("CNT:"):
            label += detail.removeprefix("CNT")
        match = re.fullmatch(r"(.+):(\d+)([KMGT]?)", label)
        devices = _parse_devices(detail)
        if match:
            entries.append(Gres(match[1], int(match[2]) * _SUFFIXES.get(match[3], 1), devices))
        else:
            entries.append(Gres(label, len(devices), devices))
    return tuple(entries)


def _parse_devices(detail: str) -> frozenset[int]:
    if detail.startswith("IDX:"):
        return frozenset(expand_numbers(detail.removeprefix("IDX:").replace("N/A", "")))
    shares = re.findall(r"(\d+)/\d+", detail)
    return frozenset(index for index, share in enumerate(shares) if int(share))


def _split(text: str, key: str) -> list[str]:
    return re.split(rf"^(?={key}=)", text, flags=re.MULTILINE)[1:]


def _parse_holdings(record: str) -> dict[str, Holding]:
    return {node: Holding(frozenset(expand_numbers(cpus)), int(memory), parse_gres(gres))
            for nodes, cpus, memory, gres in _HOLDING.findall(record)
            for node in expand_names(nodes)}
