"""Which of Slurm's tests run, and the cluster that each needs."""

import re
from pathlib import Path

from harness import ClusterSpec, Gpus, Nodes

_FAMILIES = ("test34.", "test39.", "test40.")  # preemption, GPUs and MPS
_OTHERS = {
    "task layout": "1.2 1.14 1.37 1.80 1.81 1.83 1.84 1.89 1.91 1.92 1.93 1.97 1.100 1.114 1.118 "
                   "1.119 1.120 7.7 15.10 15.19 15.21 15.24 15.27 17.6 17.11 17.32 17.34",
    "memory and constraints": "1.23 1.24 1.117 15.7 15.12 17.10 17.12 28.11",
    "GRES": "1.62 3.18 38.18",
    "reservations": "3.11 3.14 3.15",
    "suspending, resizing and node figures": "2.12 2.15 3.7 4.12",
}
_NEED_ACCOUNTING = ("test1.14", "test3.11", "test3.15", "test15.27", "test34.2", "test39.19",
                    "test39.20", "test40.3", "test40.4")
_NEED_ONE_SOCKET = ("test1.119", "test39.12")
# Sends mail, reaches another host, changes user, or kills by name.
_UNWANTED = re.compile(r"--mail|\bssh\b|sudo|testsuite_user|pkill|killall|kill_srun|kill_salloc")


def chosen(suite: Path) -> list[str]:
    listed = {f"test{number}" for numbers in _OTHERS.values() for number in numbers.split()}
    names = [path.name for path in suite.iterdir() if re.fullmatch(r"test\d+\.\d+", path.name)
             and (path.name in listed or path.name.startswith(_FAMILIES))
             and not _UNWANTED.search(path.read_text(errors="replace"))]
    return sorted(names, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])


def cluster_for(test: str) -> ClusterSpec:
    settings = {"MinJobAge": "300", "AllowSpecResourcesUsage": "YES"}
    if test.startswith("test34."):
        kind = "qos" if test == "test34.2" else "partition_prio"
        settings.update(PreemptType=f"preempt/{kind}", PreemptMode="CANCEL")
    if test in _NEED_ACCOUNTING:
        settings.update(AccountingStorageEnforce="limits,qos",
                        AccountingStorageTRES="gres/gpu,gres/mps")
    if test == "test1.97":
        settings.update(SelectTypeParameters="CR_Core_Memory,CR_Pack_Nodes")
    sockets = 1 if test in _NEED_ONE_SOCKET else 2
    nodes = Nodes("n[1-6]" if test == "test3.11" else "n[1-4]", sockets, threads=2,
                  gpus=[Gpus(4 // sockets, sockets=[socket]) for socket in range(sockets)],
                  mps=100 if test.startswith("test40.") else 0, gres=["craynetwork:4"],
                  extra="TmpDisk=1000")
    switches = {"s1": "Nodes=n[1-2]", "s2": "Nodes=n[3-4]", "top": "Switches=s[1-2]"}
    return ClusterSpec([nodes], switches=switches if test == "test2.12" else {}, settings=settings,
                       scheduler=["permit_job_expansion"], accounting=test in _NEED_ACCOUNTING)
