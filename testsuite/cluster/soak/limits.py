"""Limits on TRES, and whether the jobs that run under them keep to them."""

from dataclasses import dataclass
from typing import Iterable, Iterator, Sequence

from harness import Cluster, Job, wait_for


@dataclass(frozen=True)
class Limit:
    """The GrpTRES of a QOS or of an account's association."""

    field: str  # QOS or Account, as a job shows it
    name: str
    tres: str
    most: int
    reason: str  # of a job that waits for it
    requests: Sequence[str]  # a few jobs of any of these reach it

    @property
    def option(self) -> str:
        return f"--{self.field.lower()}={self.name}"

    def covers(self, job: Job) -> bool:
        return job[self.field] == self.name


# Some requests are given more than they name, which only the select plugin can tell slurmctld.
LIMITS = (
    Limit("QOS", "few_gpus", "gres/gpu", 5, "QOSGrpGRES",
          ("--gpus=2", "--gres=gpu:new:2", "-N2 --gres=gpu:1", "-n2 --gpus-per-task=1",
           "--gpus=old:1,new:1", "-N1-2 --gpus-per-node=2")),
    Limit("QOS", "few_nodes", "node", 3, "QOSGrpNodeLimit",
          ("--exclusive", "-N2 -n24", "-n40", "-N1-2 --mem=0")),
    Limit("Account", "few_cpus", "cpu", 40, "AssocGrpCpuLimit",
          ("-n12", "-n3 -c3 --gpus=1", "--exclusive", "--gpus=2 --cpus-per-gpu=7",
           "-n6 --gpus=1 --hint=nomultithread")))


def add_limits(cluster: Cluster) -> None:
    for limit in LIMITS:
        setting = f"GrpTRES={limit.tres}={limit.most}"
        if limit.field == "QOS":
            cluster.add_qos(limit.name, setting)
        else:
            _add_account(cluster, limit.name, setting)


def exceeded_limits(jobs: Sequence[Job]) -> Iterator[str]:
    """By what the jobs hold on their nodes, and not by what they are charged."""
    for limit in LIMITS:
        holders = [job for job in jobs
                   if limit.covers(job) and (job.is_running or job.state == "SUSPENDED")]
        held = _held(holders)[limit.tres]
        if held > limit.most:
            yield (f"jobs {[job.id for job in holders]} hold {limit.tres}={held}, "
                   f"and {limit.name} allows {limit.most}")


def _held(jobs: Iterable[Job]) -> dict[str, int]:
    holdings = [pair for job in jobs for pair in job.holdings.items()]
    return {"node": len({node for node, _ in holdings}),
            "cpu": sum(len(holding.cpus) for _, holding in holdings),
            "gres/gpu": sum(holding.count("gpu") for _, holding in holdings)}


def _add_account(cluster: Cluster, name: str, setting: str) -> None:
    cluster.run(f"sacctmgr -i add account {name} {setting}")
    cluster.run(f"sacctmgr -i add user root account={name}")
    wait_for(lambda: f"Account={name} UserName=root" in cluster.scontrol("show assoc_mgr"),
             "the association")
