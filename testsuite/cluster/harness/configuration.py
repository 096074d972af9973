"""Turns a ClusterSpec into Slurm's configuration files."""

import collections
import os
import stat
from pathlib import Path
from typing import Iterable, Mapping, Optional

from .installation import Installation, Select
from .spec import ClusterSpec, Nodes

CLUSTER_NAME = "private"
_FIRST_SLURMD_PORT = 17001
_UNASSIGNED_MAJOR = 60  # set aside for local use, so no driver answers
_PROMPT_SCHEDULING = ("batch_sched_delay=0", "sched_min_interval=0", "sched_interval=1",
                      "bf_interval=1")
_ACCOUNTING = {
    "AccountingStorageType": "accounting_storage/slurmdbd",
    "AccountingStorageHost": "127.0.0.1",
    "AccountingStoragePass": "{directory}/munge.socket",
    "AccountingStorageTRES": "gres/gpu",
}


def has_accounting(spec: ClusterSpec, installation: Installation) -> bool:
    # Without slurmdbd, these two take a leftover errno for a database that is down, and their
    # main scheduler then finds every account invalid.
    return spec.accounting or installation.release in ((23, 11), (24, 5))


def write_configuration(directory: Path, spec: ClusterSpec, installation: Installation,
                        select: Select) -> None:
    cgroups = "disabled" if installation.release >= (24, 5) else "cgroup/v1"
    files = {
        "slurm.conf": slurm_conf(directory, spec, installation, select),
        "gres.conf": _text(line for group in spec.nodes for line in _gres_lines(directory, group)),
        "topology.conf": _text(_topology_lines(spec, installation.release)),
        "cgroup.conf": f"CgroupPlugin={cgroups}\n",
        "ledger.conf": _text(setting_lines({"Audit": "always", **spec.ledger})),
        **spec.files,
    }
    for name, text in files.items():
        (directory / name).write_text(text)
        (directory / name).chmod(0o755 if text.startswith("#!") else 0o644)
    _make_gpu_files(directory, max(len(group.each_gpu) for group in spec.nodes))


def slurm_conf(directory: Path, spec: ClusterSpec, installation: Installation,
               select: Select) -> str:
    """In a setting's value, {directory} stands for the cluster's own."""
    settings: dict[str, Optional[str]] = {
        **_daemon_settings(directory),
        **_scheduling_settings(spec),
        **(_ACCOUNTING if has_accounting(spec, installation) else {}),
        "SelectType": select.select_type,
        "PluginDir": ":".join(map(str, _plugin_path(directory, installation, select))),
    }
    settings.update(spec.settings)
    partitions = [f"PartitionName={name} {rest}" for name, rest in spec.partitions.items()]
    text = _text([*setting_lines(settings), *_node_lines(spec), *partitions])
    return text.replace("{directory}", str(directory))


def setting_lines(settings: Mapping[str, Optional[str]]) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items() if value is not None]


def _text(lines: Iterable[str]) -> str:
    return "".join(line + "\n" for line in lines)


def _plugin_path(directory: Path, installation: Installation, select: Select) -> list[Path]:
    shadow = [directory / "plugins/shadow"] if select is Select.SHADOW else []
    return [*shadow, directory / "plugins", installation.stock_plugins]


def _daemon_settings(directory: Path) -> dict[str, str]:
    return {
        "ClusterName": CLUSTER_NAME,
        "SlurmctldHost": "localhost(127.0.0.1)",
        "SlurmUser": "root",
        "AuthType": "auth/munge",
        "AuthInfo": f"socket={directory}/munge.socket,cred_expire=5",
        "StateSaveLocation": f"{directory}/state",
        "SlurmctldPidFile": f"{directory}/slurmctld.pid",
        "SlurmctldLogFile": "/dev/null",  # its standard error is kept, which has the same lines
        "SlurmdSpoolDir": f"{directory}/spool/%n",
        "SlurmdPidFile": f"{directory}/spool/%n.pid",
        "SlurmdLogFile": f"{directory}/log/slurmd-%n.log",
        "SlurmdParameters": "config_overrides",
        "ProctrackType": "proctrack/pgid",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "MailProg": "/bin/true",
        "MessageTimeout": "30",
        "ReturnToService": "1",
        "KillWait": "2",
    }


def _scheduling_settings(spec: ClusterSpec) -> dict[str, str]:
    # cons_res refuses to start if shards or MPS are so much as named.
    other_gres = {gres.split(":")[0] for group in spec.nodes
                  for gres in [*_shared_gres(group), *group.gres]}
    settings = {
        "SelectTypeParameters": "CR_Core_Memory",
        "DefMemPerCPU": "100",
        "GresTypes": ",".join(["gpu", *sorted(other_gres)]),
        "SchedulerParameters": ",".join([*spec.scheduler, *_PROMPT_SCHEDULING]),
    }
    if spec.switches or spec.blocks:
        settings["TopologyPlugin"] = "topology/tree" if spec.switches else "topology/block"
    if spec.configless:
        settings["SlurmctldParameters"] = "enable_configless"
    if any(group.cloud for group in spec.nodes):
        settings.update(ResumeProgram="/bin/true", SuspendProgram="/bin/true", ResumeRate="0",
                        ResumeTimeout="60000", SuspendTime="60000", PrivateData="cloud")
    return settings


def node_settings(group: Nodes) -> str:
    return (f"Sockets={group.sockets} CoresPerSocket={group.cores} "
            f"ThreadsPerCore={group.threads} RealMemory={group.memory} "
            f"{_gres_setting(group)} {group.extra}")


def _node_lines(spec: ClusterSpec) -> list[str]:
    lines = []
    port = _FIRST_SLURMD_PORT
    for group in spec.nodes:
        shape = node_settings(group)
        if group.dynamic:
            continue
        if group.cloud:
            addresses = ",".join([group.cloud_address] * len(group.each_name))
            lines.append(f"NodeName={group.names} NodeAddr={addresses} State=CLOUD {shape}")
            continue
        for name in group.each_name:
            lines.append(f"NodeName={name} NodeAddr=127.0.0.1 Port={port} {shape}")
            port += 1
    return lines


def _gres_setting(group: Nodes) -> str:
    by_type = collections.Counter(gpu.type for gpu in group.each_gpu)
    entries = [f"gpu:{kind}:{count}" if kind else f"gpu:{count}" for kind, count in by_type.items()]
    entries += [f"{name}:{total}" for name, total in _shared_gres(group).items()]
    entries += group.gres
    return "Gres=" + ",".join(entries) if entries else ""


def _shared_gres(group: Nodes) -> dict[str, int]:
    per_gpu = {"shard": group.shard, "mps": group.mps}
    return {name: count * len(group.each_gpu) for name, count in per_gpu.items() if count}


def _gres_lines(directory: Path, group: Nodes) -> list[str]:
    lines = []
    for index, gpu in enumerate(group.each_gpu):
        cores = [f"{s * group.cores}-{(s + 1) * group.cores - 1}" for s in gpu.sockets]
        lines.append(" ".join(setting_lines({
            "Name": "gpu", "Type": gpu.type, "File": f"{directory}/dev/gpu{index}",
            "Cores": ",".join(cores) or None, "Links": gpu.links})))
    lines += [f"Name={name} Count={total}" for name, total in _shared_gres(group).items()]
    for gres in group.gres:
        name, *kind, count = [part for part in gres.split(":") if part != "no_consume"]
        lines.append(" ".join(setting_lines({
            "Name": name, "Type": "".join(kind) or None, "Count": count, "Flags": "CountOnly"})))
    return [f"NodeName={group.names} {line}" for line in lines]


def _topology_lines(spec: ClusterSpec, release: tuple[int, int]) -> list[str]:
    lines = [f"SwitchName={name} {rest}" for name, rest in spec.switches.items()]
    lines += [f"BlockName={name} {rest}" for name, rest in spec.blocks.items()]
    if spec.block_sizes and release < (24, 5):
        levels = [(size // spec.block_sizes[0]).bit_length() - 1 for size in spec.block_sizes]
        lines.append("BlockLevels=" + ",".join(map(str, levels)))
    elif spec.block_sizes:
        lines.append("BlockSizes=" + ",".join(map(str, spec.block_sizes)))
    return lines


def _make_gpu_files(directory: Path, count: int) -> None:
    for index in range(count):
        path = directory / f"dev/gpu{index}"
        if not path.exists():
            os.mknod(path, stat.S_IFCHR | 0o600, os.makedev(_UNASSIGNED_MAJOR, index))
