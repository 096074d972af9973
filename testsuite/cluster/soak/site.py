"""The cluster of the soak.

A few nodes have a slurmd and run their jobs. The rest are cloud nodes that stay asleep: their jobs
are placed, booked and released like any other, at a small part of the cost.
"""

import dataclasses
import functools
import re
from pathlib import Path
from typing import Iterable, Optional

from harness import Cluster, ClusterSpec, Gpus, Installation, Job, Nodes
from harness.records import parse_jobs

from . import limits, ports

REAL = "r[1-6]"
ASLEEP = "c[01-32],g[01-16]"
DYNAMIC = ("d1", "d2", "d3")
# slurmctld tells sleeping nodes of each job's end. A closed port would keep it trying for seconds.
NOWHERE = "127.0.0.9"

_GPUS = [Gpus(2, "old", [0]), Gpus(2, "new", [1])]
GPU_TYPES = [group.type for group in _GPUS for _ in range(group.count)]  # by index
_Sleepers = functools.partial(Nodes, memory=64000, cloud=True, cloud_address=NOWHERE)
_WITHOUT_DEVICES = ["seat:a:2", "seat:b:3", "fabric:no_consume:2"]
_NODES = [Nodes("r[1-4]", threads=2, gpus=_GPUS, shard=4),
          Nodes("r[5-6]", cores=8, gres=_WITHOUT_DEVICES),
          _Sleepers("c[01-32]", cores=16, gres=_WITHOUT_DEVICES, extra="Features=wide"),
          _Sleepers("g[01-16]", cores=8, threads=2, gpus=_GPUS)]
GPU_NODES = [name for group in _NODES if group.gpus for name in group.each_name]
# It sorts before the others, so that it changes the index of every node.
_VISITORS = _Sleepers("a[1-3]")
_PARTITIONS = {
    "real": f"Nodes={REAL} Default=YES PreemptMode=REQUEUE",
    "shared": f"Nodes={REAL} OverSubscribe=FORCE:2",
    "bulk": f"Nodes={ASLEEP}",
    "any": "Nodes=ALL",
    "urgent": "Nodes=ALL PriorityTier=3 PreemptMode=OFF",
}
_SPARE = {"spare": f"Nodes={ASLEEP}"}
_SETTINGS = {
    "PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL", "MaxNodeCount": "64",
    "TreeWidth": "65533", "MaxJobCount": "1000000", "MinJobAge": "2", "ResumeRate": "1",
    "ReturnToService": "2", "JobCompType": "jobcomp/filetxt", "JobCompLoc": "{directory}/log/ended",
    "Licenses": "solver:8", "SuspendRate": "0", "SuspendTimeout": "1",
    "SlurmctldParameters": "power_save_interval=1",
    # slurmctld enforces limits without storing each job in the database, which would be slow.
    "AccountingStorageEnforce": "limits,nojobs",
    "AccountingStorageTRES": "gres/gpu,gres/gpu:old,gres/gpu:new",
}
_SPEC = ClusterSpec(_NODES, _PARTITIONS, settings=_SETTINGS, accounting=True,
                    scheduler=["default_queue_depth=10000", "bf_continue", "bf_yield_sleep=1000",
                               "bf_yield_interval=5000"],
                    ledger={"SnapshotInterval": "1", "WhyComment": "yes"})

_FAILED_LAUNCH = re.compile(r"SEGV on unknown address 0x0{9}.*#0 \S+ in stepd_cleanup [^\n]*\n"
                            r" *#1 \S+ in main ", re.S)


def without_second_launches(faults: list[str], slurmd_logs: str) -> list[str]:
    """After a SIGKILL, slurmctld can launch a job again while its first copy is being killed.

    22.05's slurmstepd then finds the script in its way, and crashes on giving up.
    """
    crashes = list(filter(_FAILED_LAUNCH.search, faults))
    explained = len(crashes) <= slurmd_logs.count("slurm_script': File exists")
    return [fault for fault in faults if not (explained and fault in crashes)]


class Site(Cluster):
    def __init__(self, installation: Installation) -> None:
        self.has_step_manager = installation.release >= (24, 5)
        self.can_reserve_gres = installation.release >= (23, 11)
        settings = _SETTINGS | (ports.SETTINGS if self.has_step_manager else {})
        super().__init__(dataclasses.replace(_SPEC, settings=settings), installation)
        # Slurm miscounts the steps, licences and CPUs of a job that completes across a restart.
        # Of its own counters, only those of the nodes' GRES are a select plugin's to keep.
        self.tolerated = "_step_dealloc .* underflow|error: (?!.*(gres/|ledger)).*underflow"
        self._log_read = 0
        # Jobs that were resumed by hand, which may put them onto cores that others have taken.
        self.resumed: set[int] = set()
        # Jobs that root resized. Slurm then frees them from limits, and leaves their ports alone.
        self.resized: set[int] = set()
        self.cancelled: set[int] = set()

    def boot(self) -> None:
        self.run(f"ip route add unreachable {NOWHERE} table local")
        # A cloud node that is powered down gets its name for an address.
        sleepers = [name for group in [*_NODES, _VISITORS] if group.cloud
                    for name in group.each_name]
        self.add_hosts("".join(f"{NOWHERE} {name}\n" for name in [*sleepers, *DYNAMIC]))
        super().boot()
        limits.add_limits(self)

    def reconfigure(self, spec: Optional[ClusterSpec] = None) -> None:
        """Without waiting for the nodes: a slurmd can take minutes to finish what it was doing."""
        self.configure(spec)
        self.run("scontrol reconfigure")
        self._wait_for_controller()
        self.put_back_to_sleep()

    def put_back_to_sleep(self) -> None:
        """On reading slurm.conf, slurmctld stops using the sleepers that it tried to wake."""
        silent = self.run("sinfo -a -h -N -t no_respond -o %N").stdout.split()
        sleepers = ",".join({name for name in silent if not name.startswith("r")})
        if sleepers:
            self.attempt(f"scontrol update NodeName={sleepers} State=POWER_DOWN_FORCE Reason=soak")

    def log(self, daemon: str = "slurmctld") -> str:
        """Of slurmctld's log, only what check_log() has not seen."""
        if daemon != "slurmctld":
            return super().log(daemon)
        with self._log_path.open("rb") as file:
            file.seek(self._log_read)
            return file.read().decode(errors="replace")

    def faults(self) -> list[str]:
        faults = super().faults()
        logs = self.directory.glob("log/slurmd-*.log") if faults else []
        return without_second_launches(
            faults, "".join(log.read_text(errors="replace") for log in logs))

    def check_log(self) -> None:
        size = self._log_path.stat().st_size
        self.verify_health()
        self._log_read = size

    def jobs(self) -> dict[int, Job]:
        """Without the thousands that have ended and wait to be purged."""
        records = self.scontrol("--all --details show job").split("\n\n")
        wanted = re.compile("JobState=(RUNNING|CONFIGURING|SUSPENDED|PENDING)")
        return parse_jobs("\n".join(filter(wanted.search, records)))

    def attempt(self, command: str) -> bool:
        """Whether it worked. A job or a node can always have moved on."""
        return self.run(command, check=False).returncode == 0

    def cancel_ids(self, ids: Iterable[int]) -> None:
        words = [str(id) for id in ids]
        self.cancelled.update(map(int, words))
        if words:
            self.run(["scancel", "--quiet", *words], check=False)

    def cancel_jobs(self, jobs: Iterable[Job]) -> None:
        """An array's task by its name: 22.05 does not cancel it by its own id."""
        names = []
        for job in jobs:
            task = job.fields.get("ArrayTaskId", "")
            names.append(f"{job['ArrayJobId']}_{task}" if task.isdigit() else str(job.id))
            self.cancelled.add(job.id)
        if names:
            self.run(["scancel", "--quiet", *names], check=False)

    def delete_reservation(self, name: str) -> None:
        """It stays if one of its jobs is slow to end."""
        self.cancel_ids(self.listed(f"--reservation={name}"))
        self.attempt(f"scontrol delete reservation={name}")

    def listed(self, options: str = "") -> list[int]:
        """With the ids of their arrays and leaders, as Slurm may not cancel a part by its own."""
        listing = self.run(f"squeue -a -h -o '%A %F %i' {options}", False).stdout
        return sorted({int(id) for id in re.findall(r"(?<!\S)\d+", listing)})

    def shell(self, commands: Iterable[str]) -> str:
        return self.run(["sh"], check=False, stdin="\n".join(commands)).stdout

    def with_other_partitions(self) -> ClusterSpec:
        spare = {} if "spare" in self.spec.partitions else _SPARE
        return dataclasses.replace(self.spec, partitions=_PARTITIONS | spare)

    def with_other_nodes(self) -> ClusterSpec:
        nodes = _NODES if _VISITORS in self.spec.nodes else [_VISITORS, *_NODES]
        return dataclasses.replace(self.spec, nodes=nodes)

    @property
    def _log_path(self) -> Path:
        return self.directory / "log/slurmctld.log"
