"""A cluster of one node inside a chroot, with Debian's own paths and users."""

import os
import re
import stat
from pathlib import Path

from chroot import ENVIRONMENT, Chroot
from harness import wait_for
from harness.sandbox import Daemon, Sandbox

GPUS = 2
RECEIPTS = "/srv/receipts"
_UNASSIGNED_MAJOR = 60
_DAEMON_ENVIRONMENT = {**ENVIRONMENT, "HWLOC_SYNTHETIC": "package:1 core:4 pu:1"}
_SLURM_CONF = f"""\
ClusterName=packages
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=30
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=4 RealMemory=1000 Gres=gpu:{GPUS}
PartitionName=main Nodes=ALL Default=YES
"""


class OneNode:
    def __init__(self, chroot: Chroot) -> None:
        self.chroot = chroot
        self._daemons: dict[str, Daemon] = {}
        self._sandbox = Sandbox(chroot.root)

    def boot(self) -> None:
        self.write("slurm.conf", _SLURM_CONF)
        self.write("gres.conf", f"Name=gpu File=/dev/gpu[0-{GPUS - 1}]\n")
        self.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        for index in range(GPUS):
            os.mknod(self.chroot.path(f"/dev/gpu{index}"), stat.S_IFCHR | 0o600,
                     os.makedev(_UNASSIGNED_MAJOR, index))
        self.run("mount -t proc proc /proc; mount -t sysfs -o ro sys /sys; mkdir -p /run/munge")
        self._spawn("munged", "--foreground", "--force")
        wait_for(self.chroot.path("/run/munge/munge.socket.2").exists, "munged")
        self._start_slurm()

    def close(self) -> None:
        self._sandbox.close()

    def run(self, script: str) -> str:
        command = ["chroot", str(self.chroot.root), "bash", "-ec", f"cd /tmp; {script}"]
        return self._sandbox.run(command, ENVIRONMENT).stdout

    def write(self, name: str, text: str) -> None:
        self.chroot.path(f"/etc/slurm/{name}").write_text(text)

    def set(self, name: str, value: str) -> None:
        text = self.chroot.path("/etc/slurm/slurm.conf").read_text()
        self.write("slurm.conf", re.sub(f"(?m)^{name}=.*\n", "", text) + f"{name}={value}\n")

    def restart(self) -> None:
        for name in ("slurmctld", "slurmd"):
            assert self._daemons[name].stop() == 0, f"{name} did not end cleanly"
        self._start_slurm()

    def pids(self) -> dict[str, int]:
        return {name: daemon.pid for name, daemon in self._daemons.items() if daemon.alive}

    def mapped(self, daemon: str, file: str) -> list[str]:
        """How the kernel names such files in a daemon: with ' (deleted)' if they were replaced."""
        maps = Path(f"/proc/{self._daemons[daemon].pid}/maps").read_text()
        return sorted(set(re.findall(f"/({re.escape(file)}.*)", maps)))

    def log(self, daemon: str) -> str:
        return self._log_file(daemon).read_text(errors="replace")

    def submit(self, options: str) -> int:
        """The job prints its GPUs, and runs until finish()."""
        script = ('echo "GPUs: $CUDA_VISIBLE_DEVICES"; '
                  'until [ -e end-$SLURM_JOB_ID ]; do sleep .2; done')
        return int(self.run(f"sbatch --parsable {options} --wrap '{script}'"))

    def finish(self, job: int) -> None:
        self.run(f"touch end-{job}")
        self.wait_for_state(job, "COMPLETED")

    def gpus_of(self, job: int) -> str:
        output = self.chroot.path(f"/tmp/slurm-{job}.out")
        return wait_for(lambda: output.exists() and output.read_text() or None,
                        f"job {job} to print").removeprefix("GPUs:").strip()

    def queue(self) -> str:
        return self.run("squeue -h --sort=i -O JobID,State,NumCPUs,tres-per-node,RestartCnt")

    def wait_for_state(self, job: int, state: str) -> None:
        wait_for(lambda: self.run(f"squeue -h -t all -j {job} -o %T").strip() == state,
                 f"job {job} to be {state}")

    def _log_file(self, daemon: str) -> Path:
        return self.chroot.path(f"/var/log/{daemon}.out")

    def _spawn(self, name: str, *options: str) -> None:
        self._daemons[name] = self._sandbox.spawn(
            ["chroot", str(self.chroot.root), name, *options], _DAEMON_ENVIRONMENT,
            self._log_file(name))

    def _start_slurm(self) -> None:
        for name, port in (("slurmctld", 6817), ("slurmd", 6818)):
            self._spawn(name, "-D")
            wait_for(lambda: self._sandbox.listens(port) or not self._daemons[name].alive, name)
            assert self._daemons[name].alive, self.log(name)
        wait_for(lambda: self.run("sinfo -h -o %t").strip() in ("idle", "mix", "alloc"),
                 "the node to register")
