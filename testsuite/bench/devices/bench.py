"""Measures the time that task/bpf_devices adds to a step launch, in cgroups made here. Needs root.

usage: bench.py DEVICES_LAUNCH MODULE
"""

import os
import stat
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SAMPLES = 200
DEVICE_COUNTS = (16, 64, 1024)
OTHER_FILES = 300  # About as many as /dev holds.
LOCAL_MAJOR = 120


def unified_mount() -> Path:
    for line in Path("/proc/self/mounts").read_text().splitlines():
        if line.split()[2] == "cgroup2":
            return Path(line.split()[1])
    sys.exit("no cgroup v2 hierarchy is mounted")


@contextmanager
def step_cgroups(job: Path) -> Iterator[tuple[Path, Path]]:
    step = job / "step_0"
    cgroups = [job, step, step / "slurm", step / "user", step / "user/task_0"]
    for cgroup in cgroups:
        cgroup.mkdir()
    try:
        yield cgroups[2], cgroups[-1]
    finally:
        for cgroup in reversed(cgroups):
            cgroup.rmdir()


def sample(command: list[str], job: Path) -> tuple[float, float]:
    with step_cgroups(job) as (daemon, task), \
            subprocess.Popen(["cat"], stdin=subprocess.PIPE) as waiting:
        (task / "cgroup.procs").write_text(str(waiting.pid))
        output = subprocess.check_output(
            [*command, str(waiting.pid)],
            preexec_fn=lambda: (daemon / "cgroup.procs").write_text("0"))
    loading, working = output.split()
    return float(loading), float(working)


def measure(program: list[str], count: int) -> list[tuple[float, float]]:
    mount = unified_mount()
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    with tempfile.TemporaryDirectory(prefix="ledger-bench-") as name:
        directory = Path(name)
        (directory / "ledger.conf").write_text("DenyUnlistedDevices=yes\n")
        for index in range(count):
            os.mknod(directory / f"gpu{index}", stat.S_IFCHR, os.makedev(LOCAL_MAJOR, index))
        for index in range(OTHER_FILES):
            (directory / f"tty{index}").touch()
        command = [*program, str(mount), name, str(count)]
        return [sample(command, mount / own / directory.name) for _ in range(SAMPLES)]


def main() -> None:
    if len(sys.argv) != 3 or os.geteuid() != 0:
        sys.exit(__doc__)
    print(f"Milliseconds for each step; medians of {SAMPLES} launches")
    print("devices  loading  confining  total  total, 90th percentile")
    for count in DEVICE_COUNTS:
        samples = measure(sys.argv[1:], count)
        loading, working = (statistics.median(column) for column in zip(*samples))
        totals = [sum(pair) for pair in samples]
        print(f"{count:7}  {loading:7.2f}  {working:9.2f}  {statistics.median(totals):5.2f}"
              f"  {statistics.quantiles(totals, n=10)[-1]:5.2f}")


if __name__ == "__main__":
    main()
