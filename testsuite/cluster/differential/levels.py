"""The factors of a configuration, and what each of their levels adds to a cluster."""

from dataclasses import dataclass, field
from typing import Mapping, Sequence

Release = tuple[int, int]


@dataclass(frozen=True)
class Level:
    # Settings of slurm.conf. Two levels' values for one name are joined with a comma.
    settings: Mapping[str, str] = field(default_factory=dict)
    partition: str = ""  # added to each partition's line
    nodes: Mapping[str, str] = field(default_factory=dict)  # added to the lines of these nodes
    scheduler: Sequence[str] = ()
    qos: Mapping[str, str] = field(default_factory=dict)  # each QOS's limits
    # Options that requests, and the jobs that occupy the cluster, may use, with their values.
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)
    background: Sequence[str] = ()
    reservation: str = ""  # added to the command that makes the reservation
    needs: Mapping[str, Sequence[str]] = field(default_factory=dict)  # levels of other factors
    since: Release = (0, 0)
    is_slow: bool = False


def _select(flags: str) -> dict[str, str]:
    return {"SelectTypeParameters": flags}


def _accounting(limits: Mapping[str, Sequence[str]]) -> Level:
    """A QOS for each limit on each kind of TRES. Every other one refuses at submission."""
    lines = [f"{limit}={amount}" for limit, amounts in limits.items() for amount in amounts]
    qos = {f"q{number}": line + " Flags=DenyOnLimit" * (number % 2)
           for number, line in enumerate(lines)}
    return Level({"AccountingStorageEnforce": "limits,qos,safe",
                  "AccountingStorageTRES": "gres/gpu,gres/gpu:a,gres/gpu:b,gres/shard,gres/nic"},
                 qos=qos, options={"qos": list(qos)},
                 background=[f"--qos={name}" for name in qos if "Min" not in qos[name][:3]],
                 is_slow=True)


def _flag(flags: str, *kinds: str) -> Level:
    return Level(reservation=f"Flags={flags}", needs={"reservation": kinds or _RESERVATIONS})


def _preemption(kind: str, mode: str, victim: str, **needs: Sequence[str]) -> Level:
    settings = {"PreemptType": f"preempt/{kind}", "PreemptMode": mode}
    option, _, value = victim.partition("=")
    return Level(settings, options={option: [value, *[_PREEMPTORS[option]] * 3]},
                 background=[f"--{victim}"], needs=needs)


_PREEMPTORS = {"partition": "main", "qos": "normal"}
_TOTALS = ["cpu=8", "node=2", "mem=12000", "gres/gpu=3", "gres/gpu:a=2"]
_MINUTES = ["cpu=1000", "gres/gpu=300"]
_LIMITED = ("job", "group")
_RESERVATIONS = ("nodes", "cores", "gres", "licences")
_CONTAINED = {"prolog": ["contain"]}
_OWN = {"reservation": ["ours"]}

# The first level of each factor is the one that a named scenario has unless it says otherwise.
FACTORS: Mapping[str, Mapping[str, Level]] = {
    "unit": {
        "core": Level(_select("CR_Core_Memory")),
        "cpu": Level(_select("CR_CPU_Memory")),
        "socket": Level(_select("CR_Socket_Memory")),
        "core-without-memory": Level(_select("CR_Core"))},
    "placement": {
        "usual": Level(),
        "one-task-per-core": Level(_select("CR_ONE_TASK_PER_CORE"),
                                   needs={"unit": ["core", "socket", "core-without-memory"]}),
        "pack": Level(_select("CR_CORE_DEFAULT_DIST_BLOCK,CR_Pack_Nodes"),
                      scheduler=["pack_serial_at_end"]),
        "least-loaded": Level(_select("CR_LLN"), nodes={"n[1-2]": "Weight=5"})},
    "topology": {
        "flat": Level(),
        "tree": Level(),
        "dragonfly": Level({"TopologyParam": "dragonfly"}),
        "block": Level(since=(24, 5))},
    "sharing": {
        "no": Level(),
        "yes": Level(partition="OverSubscribe=YES:2"),
        "force": Level(partition="OverSubscribe=FORCE:2"),
        "exclusive": Level(partition="OverSubscribe=EXCLUSIVE"),
        "exclusive-user": Level(partition="ExclusiveUser=YES")},
    "partition": {
        "plain": Level(),
        "gpu-defaults": Level(partition="DefCpuPerGPU=2 DefMemPerGPU=1500"),
        "max-cpus": Level(partition="MaxCPUsPerNode=6"),
        "socket-limit": Level(partition="MaxCPUsPerSocket=4", since=(23, 11))},
    "max-memory": {
        "none": Level(),
        "per-cpu": Level(partition="MaxMemPerCPU=1000"),
        "per-node": Level(partition="MaxMemPerNode=12000")},
    "cores": {
        "plain": Level(),
        "specialized": Level(nodes={"n[1-2]": "CoreSpecCount=1 MemSpecLimit=2000",
                                    "n[5-6]": "CpuSpecList=0,5"}),
        "restricted": Level(nodes={"n[1-2]": "RestrictedCoresPerGPU=1",
                                   "n3": "RestrictedCoresPerGPU=2"}, since=(24, 5)),
        "as-cpus": Level(nodes={"n[1-2]": "CPUs=8", "n8": "CPUs=4"})},
    "shares": {
        "few": Level(),
        "many": Level(options={"gres": ["shard:1", "shard:3", "shard:4", "mps:30", "mps:100"]},
                      background=["--gres=shard:1", "--gres=shard:3", "--gres=mps:50"]),
        "across-gpus": Level(_select("MULTIPLE_SHARING_GRES_PJ,LL_SHARED_GRES"),
                             options={"gres": ["shard:3", "shard:6", "shard:9", "mps:150"]},
                             since=(23, 11))},
    "stepmgr": {
        "off": Level(),
        "on-request": Level(options={"stepmgr": [""]}, needs=_CONTAINED, since=(24, 5),
                            is_slow=True),
        "always": Level({"SlurmctldParameters": "enable_stepmgr"}, needs=_CONTAINED, since=(24, 5),
                        is_slow=True)},
    "mpi-ports": {"off": Level(), "on": Level({"MpiParams": "ports=20000-20999"})},
    "prolog": {
        "none": Level(),
        "alloc": Level({"PrologFlags": "Alloc"}),
        "contain": Level({"PrologFlags": "Contain"}, is_slow=True)},
    "limits": {
        "none": Level(),
        "job": _accounting({"MaxTRESPerJob": _TOTALS, "MaxTRESMinsPerJob": _MINUTES,
                            "MaxTRESPerNode": ["cpu=4", "mem=5000", "gres/gpu=1"],
                            "MinTRESPerJob": ["cpu=4", "gres/gpu=2"]}),
        "group": _accounting({"GrpTRES": _TOTALS, "MaxTRESPerUser": _TOTALS,
                              "MaxTRESPerAccount": _TOTALS, "GrpTRESMins": _MINUTES,
                              "GrpTRESRunMins": _MINUTES})},
    "reservation": {
        "none": Level(),
        "nodes": Level(options=_OWN),
        "cores": Level(options=_OWN),
        "gres": Level(options=_OWN, needs={"limits": _LIMITED}, since=(23, 11), is_slow=True),
        "licences": Level(options=_OWN, needs={"licences": ["on"]})},
    "reservation-flag": {
        "none": Level(),
        "flex": _flag("FLEX"),
        "magnetic": _flag("MAGNETIC"),
        "overlap": _flag("OVERLAP", "nodes", "cores"),
        "maint": _flag("MAINT", "nodes"),
        "any-nodes": _flag("ANY_NODES"),
        "static": _flag("STATIC_ALLOC,IGNORE_JOBS"),
        "replace": _flag("REPLACE", "nodes"),
        "replace-down": _flag("REPLACE_DOWN", "nodes"),
        "part-nodes": _flag("PART_NODES", "nodes"),
        "time-float": _flag("TIME_FLOAT", "nodes", "cores"),
        "daily": _flag("DAILY,NO_HOLD_JOBS_AFTER,PURGE_COMP=600")},
    "preemption": {
        "off": Level(),
        "cancel": _preemption("partition_prio", "CANCEL", "partition=low"),
        "requeue-by-qos": _preemption("qos", "REQUEUE", "qos=scavenger", limits=_LIMITED),
        "suspend": _preemption("partition_prio", "SUSPEND,GANG", "partition=low"),
        "gang": Level({"PreemptMode": "GANG"})},
    "mcs": {
        "on-demand": Level({"MCSPlugin": "mcs/user", "MCSParameters": "ondemand,ondemandselect"}),
        "enforced": Level({"MCSPlugin": "mcs/user", "MCSParameters": "enforced,select"}),
        "off": Level()},
    "licences": {
        "off": Level(),
        "on": Level({"Licenses": "cad:6"}, options={"licenses": ["cad:1", "cad:2", "cad:5"]},
                    background=["--licenses=cad:1"])},
    "power-saving": {"off": Level(), "on": Level()},
    "dynamic-node": {"off": Level(), "on": Level({"MaxNodeCount": "12"})},
    "configless": {"off": Level(), "on": Level({"SlurmctldParameters": "enable_configless"})},
    "heterogeneous": {"off": Level(), "on": Level(is_slow=True)},
}


def factors_of(release: Release) -> dict[str, dict[str, Level]]:
    return {factor: {name: level for name, level in levels.items() if level.since <= release}
            for factor, levels in FACTORS.items()}
