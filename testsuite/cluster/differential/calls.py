"""Reads the lines that preload/recorder.c writes."""

import json
from dataclasses import dataclass
from typing import Any, Iterator, Mapping, Optional

from harness import ClusterSpec, Holding, Job
from harness.records import Gres

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Call:
    """A job's record after select_p_job_test, or in mode "end" before select_p_job_fini."""

    record: Record

    @staticmethod
    def parse(line: str) -> "Call":
        return Call(json.loads(line))

    def __getitem__(self, name: str) -> Any:
        return self.record[name]

    @property
    def phase(self) -> str:
        """What preload/requester.c added to the job's name, such as start.0."""
        return str(self["name"]).partition(".")[2]

    @property
    def question(self) -> tuple[object, ...]:
        """What slurmctld asked. Two calls can be compared only if this is the same."""
        return (self.phase, self["mode"], tuple(self["offered"]), tuple(self["sizes"]),
                self["candidates"], self["details"]["share_res"])

    @property
    def succeeded(self) -> bool:
        return bool(self["rc"] == 0)

    @property
    def victims(self) -> list[str]:
        return sorted(self["victims"].values())

    def fields(self) -> Iterator[tuple[str, str, Any]]:
        """Each field's name, such as job.total_cpus, the GRES that it belongs to, and its value."""
        for part in ("job", "details", "job_resrcs"):
            for name, value in self.record.get(part, {}).items():
                yield f"{part}.{name}", "", value
        for gres, fields in self["gres"].items():
            for name, value in fields.items():
                yield f"gres.{name}", gres, value


def cpus_by_node(call: Call) -> dict[str, int]:
    """What the job is told that it has, as in SLURM_JOB_CPUS_PER_NODE."""
    resources = call["job_resrcs"]
    counts = _repeated(resources["cpu_array_value"], resources["cpu_array_reps"])
    return dict(zip(resources["node_bitmap"], counts))


def job_of(call: Call, spec: ClusterSpec) -> Job:
    """The job as `scontrol -d show job` would print it, from its end or from a run-now call."""
    resources = call["job_resrcs"]
    holdings = {}
    first_core = 0
    for position, node in enumerate(resources["node_bitmap"]):
        shape = spec.group_of(node)
        cores = range(first_core, first_core + shape.sockets * shape.cores)
        cpus = frozenset((core - first_core) * shape.threads + thread
                         for core in resources["core_bitmap"] if core in cores
                         for thread in range(shape.threads))
        gres = [_gres_on(name, fields, node, position) for name, fields in call["gres"].items()]
        holdings[node] = Holding(cpus, resources["memory_allocated"][position],
                                 tuple(filter(None, gres)))
        first_core = cores.stop
    return Job({"JobId": str(call["job_id"]), "JobState": "RUNNING",
                "NodeList": ",".join(holdings), "NumCPUs": str(call["job"]["total_cpus"]),
                "UserId": f"({call['user_id']})", "Partition": call["partition"],
                "Reservation": call["reservation"] or "",
                "AllocTRES": call.record.get("tres") or "",
                "ResvPortCnt": str(call.record.get("resv_port_cnt", ""))}, holdings)


def _repeated(values: list[int], repeats: list[int]) -> list[int]:
    return [value for value, times in zip(values, repeats) for _ in range(times)]


def _gres_on(name: str, fields: Record, node: str, position: int) -> Optional[Gres]:
    if "gres_cnt_node_alloc" in fields:
        counts = fields["gres_cnt_node_alloc"] or []
        count = counts[position] if position < len(counts) else 0
        devices = fields["gres_bit_alloc"].get(str(position))
    else:
        count = (fields["gres_cnt_node_select"] or {}).get(node, 0)
        devices = (fields["gres_bit_select"] or {}).get(node)
    is_consumed = 0 < count < 2**63  # Slurm marks no_consume with a huge count
    return Gres(name, count, frozenset(devices or ())) if is_consumed else None
