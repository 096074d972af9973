"""Puts requests to a cluster, one after another, and records what each was given."""

import re
import shlex
import signal
from dataclasses import dataclass
from typing import Mapping, Optional, Sequence

from harness import Cluster, Job
from harness.records import parse_jobs

from .requests import Request, command_line

STUCK = "slurmctld stops answering"

# Nodes that are still completing would be kept from the next request.
_FUNCTIONS = r"""
settle() {
    tries=0
    while [ -n "$(squeue -h -t CG -o %i)" ]; do
        [ $((tries += 1)) -lt 300 ] || { echo @completing && exit; }
        sleep 0.05
    done
}
show='scontrol -d show job; echo "@cpus $SLURM_JOB_ID $SLURM_JOB_CPUS_PER_NODE"'
task='echo "@task $SLURMD_NODENAME ${CUDA_VISIBLE_DEVICES:--}"'
export task
ask() {
    timeout --kill-after=1 "$@" 2>&1 && settle && return
    case $? in 124 | 137) echo @stuck && exit ;; esac
    grep -q ':1AA1 00000000:0000 0A' /proc/net/tcp || { echo @stuck && exit; }  # port 6817
    return 1
}
pends() {
    job=$(sbatch --parsable --output=/dev/null "$@" --wrap='sleep 60' 2>/dev/null) || return 0
    for try in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
        state=$(squeue -h -j "$job" -o '%t %r')
        case $state in PD*) sleep 0.1 ;; *) break ;; esac
    done
    echo "@batch $state"
    scancel "$job"
    settle
}
"""


@dataclass(frozen=True)
class Trial:
    request: Request
    runs_step: bool


@dataclass(frozen=True)
class Outcome:
    job: Optional[Job]
    others: Mapping[int, Job]  # as they were while the job ran
    cpus: Mapping[str, int]  # what the job is told that it has, by node
    errors: str
    tasks: Optional[Sequence[tuple[str, str]]]  # the node and visible GPUs of each that ran
    pends_for: Optional[str]

    @property
    def memory(self) -> int:
        return sum(held.memory for held in self.job.holdings.values()) if self.job else 0

    def __str__(self) -> str:
        if not self.job:
            return f"pends for {self.pends_for}" if self.pends_for else self.errors
        nodes = "; ".join(
            f"{node} cpus={self.cpus[node]}:{','.join(map(str, sorted(held.cpus)))} "
            f"mem={held.memory}" + "".join(
                f" {gres.name}={gres.count}{sorted(gres.devices) or ''}" for gres in held.gres)
            for node, held in self.job.holdings.items())
        return f"{self.job['NumCPUs']} CPUs: {nodes} {self.errors}".rstrip()


def run_trials(cluster: Cluster, trials: Sequence[Trial], idle: bool) -> list[Outcome]:
    """On an idle cluster, what cannot start at once is also submitted, to see if it is taken."""
    background = {number for number, job in cluster.jobs().items() if job.is_running}
    outcomes: list[Outcome] = []
    while rest := trials[len(outcomes):]:
        script = _FUNCTIONS + "".join(_script(trial, idle) for trial in rest)
        output = cluster.sandbox.run(["sh", "-c", script], cluster.environment, check=False,
                                     timeout=120 + 30 * len(rest)).stdout
        if "@completing" in output:
            raise TimeoutError(f"a job stays COMPLETING with {cluster.select.select_type}")
        outcomes += map(_parse, output.split("@trial\n")[1:], rest)
        if outcomes[-1].errors == STUCK:
            _revive(cluster, background)
    return outcomes


def _revive(cluster: Cluster, background: set[int]) -> None:
    """Some requests make stock crash or spin."""
    cluster.restart(signal.SIGKILL)
    if strays := [job for job in cluster.jobs().values()
                  if job.id not in background and (job.is_running or job.state == "PENDING")]:
        cluster.cancel(*strays)


def _script(trial: Trial, idle: bool) -> str:
    options = command_line(trial.request)
    inside = '"$show"'
    if trial.runs_step:
        # Some releases do not pass this option on to srun.
        cpus = trial.request.get("cpus-per-task")
        step = f'; timeout 20 srun --immediate=10 {f"-c{cpus}" if cpus else ""} sh -c "$task"'
        inside += shlex.quote(step + " || echo @failed")
    return (f"echo @trial; ask 25 salloc --quiet --immediate {options} sh -c {inside} "
            f"|| {f'pends {options}' if idle else ':'}\n")


def _parse(text: str, trial: Trial) -> Outcome:
    if "@stuck" in text:
        return Outcome(None, {}, {}, STUCK, None, None)
    errors = " ".join(dict.fromkeys(re.findall(r"(?:error|fatal): (.*)", text)))
    granted = re.search(r"^@cpus (\d+) (\S+)", text, re.MULTILINE)
    if not granted:
        pending = re.search(r"^@batch PD (.*)", text, re.MULTILINE)
        return Outcome(None, {}, {}, errors, None, pending[1] if pending else None)
    others = parse_jobs(text[:granted.start()])
    job = others.pop(int(granted[1]))
    counts = [int(count) for count, times in re.findall(r"(\d+)(?:\(x(\d+)\))?", granted[2])
              for _ in range(int(times or 1))]
    failed = "@failed" in text.splitlines()  # later releases also show the job's command line
    tasks = [] if failed else re.findall(r"^@task (\S+) (\S+)", text, re.MULTILINE)
    return Outcome(job, {number: other for number, other in others.items() if other.is_running},
                   dict(zip(job.nodes, counts)), errors, tasks if trial.runs_step else None, None)
