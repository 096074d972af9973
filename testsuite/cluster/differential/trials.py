"""Puts requests to a cluster, one after another, and reads what each was given."""

import collections
import dataclasses
import re
import shlex
import signal
from dataclasses import dataclass
from typing import Mapping, Optional, Sequence

from harness import Cluster, ClusterSpec, Job, wait_for
from harness.waiting import poll

from .calls import Call, cpus_by_node, job_of
from .requests import SECOND, Request, command_line

STUCK = "slurmctld stops answering"
OUTRANKED = "insufficient priority"
RECORDS = "calls.json"  # in the cluster's directory

# The requester exits with 99 when it gets no answer, and its alarm ends it with 142.
_FUNCTIONS = r"""
task='echo "@task $SLURMD_NODENAME ${CUDA_VISIBLE_DEVICES:--}"'
export task
ask() {
    echo @trial
    LD_PRELOAD=$preload salloc --quiet "$@" 2>&1
    case $? in 99 | 142) echo @stuck && exit ;; esac
}
"""


@dataclass(frozen=True)
class Trial:
    request: Request
    runs_step: bool = False


@dataclass(frozen=True)
class Transcript:
    """All that one side made of a trial, as it was written."""

    output: str  # of salloc
    calls: Sequence[str]  # the recorder's lines


@dataclass(frozen=True)
class Outcome:
    job: Optional[Job]
    others: Mapping[int, Job]  # as they were while the job ran
    cpus: Mapping[str, int]  # what the job is told that it has, by node
    errors: str
    tasks: Optional[Sequence[tuple[str, str]]] = None  # the node and visible GPUs of each that ran
    is_accepted: bool = True  # at submission
    has_forecast: bool = True  # from sbatch --test-only
    is_withheld: bool = False  # it needs victims or a node's power, so it was selected but not run
    is_partial: bool = False  # a selection for a part of it was withheld, so its fate is unknown
    victims: Sequence[str] = ()
    calls: Sequence[Call] = ()
    second: Optional["Outcome"] = None  # of a heterogeneous job that started

    @property
    def goes_ahead(self) -> bool:
        """Whether it starts now, or as soon as its victims have gone."""
        return bool(self.job or self.victims)

    @property
    def memory(self) -> int:
        return sum(held.memory for held in self.job.holdings.values()) if self.job else 0

    def __str__(self) -> str:
        if self.victims:
            return f"preempts {','.join(self.victims)}"
        if not self.job:
            return f"{'waits' if self.is_accepted else 'refused'}: {self.errors}"
        nodes = "; ".join(
            f"{node} cpus={self.cpus[node]}:{','.join(map(str, sorted(held.cpus)))} "
            f"mem={held.memory}" + "".join(
                f" {gres.name}={gres.count}{sorted(gres.devices) or ''}" for gres in held.gres)
            for node, held in self.job.holdings.items())
        notes = [self.errors, "(withheld)" * self.is_withheld,
                 f": {self.second}" * bool(self.second)]
        return " ".join(filter(None, [f"{self.job['NumCPUs']} CPUs: {nodes}", *notes]))


def run_trials(cluster: Cluster, trials: Sequence[Trial], preload: str) -> list[Transcript]:
    """slurmctld must have the recorder, and `preload` gives salloc the requester."""
    records = cluster.directory / RECORDS
    records.write_text("")
    environment = {**cluster.environment, "preload": preload}
    outputs: list[str] = []
    while rest := trials[len(outputs):]:
        script = _FUNCTIONS + "".join(_command(trial, number)
                                      for number, trial in enumerate(rest, len(outputs)))
        outputs += cluster.sandbox.run(["sh", "-c", script], environment, check=False,
                                       timeout=120 + 30 * len(rest)).stdout.split("@trial\n")[1:]
        if "@stuck" in outputs[-1]:
            _revive(cluster)
    calls = collections.defaultdict(list)
    for line in records.read_text().splitlines():
        if name := re.search(r'"name":"trial(\d+)\.', line):
            calls[int(name[1])].append(line)
    return [Transcript(output, calls[number]) for number, output in enumerate(outputs)]


def _revive(cluster: Cluster) -> None:
    """Some requests make slurmctld crash or spin."""
    # A signal cannot be aimed at a process that is just going.
    poll(lambda: not cluster.controller.alive, 5)
    cluster.restart(signal.SIGKILL)

    def is_clear() -> bool:
        rows = cluster.run(["squeue", "--all", "--noheader", "--format=%A %j"]).stdout
        strays = re.findall(r"^(\d+) trial", rows, re.MULTILINE)
        if strays:
            # It fails for the later components of a heterogeneous job, which end with the first.
            cluster.run(["scancel", "--quiet", *strays], check=False)
        return not strays

    wait_for(is_clear, "the requests' jobs to end")


def _command(trial: Trial, number: int) -> str:
    options = f"--job-name=trial{number} {command_line(trial.request)}"
    if SECOND in trial.request:
        # slurmctld can leave a component waiting, which would outrank every later request.
        return f"ask --no-shell {options}; scancel --quiet --state=PENDING 2>/dev/null\n"
    if not trial.runs_step:
        return f"ask --no-shell {options}\n"
    # Some releases do not pass this option on to srun.
    cpus = trial.request.get("cpus-per-task")
    step = f'timeout 20 srun --immediate=10 {f"-c{cpus}" if cpus else ""} sh -c "$task"'
    return (f"export REQUESTER_LAUNCHES=1; ask --immediate {options} sh -c "
            f"{shlex.quote(step + ' || echo @failed')}; unset REQUESTER_LAUNCHES\n")


def outcome_of(transcript: Transcript, trial: Trial, spec: ClusterSpec,
               others: Mapping[int, Job]) -> Outcome:
    text = transcript.output
    if "@stuck" in text:
        return Outcome(None, {}, {}, STUCK)
    calls = [Call.parse(line) for line in transcript.calls]
    errors = re.findall(r"(?:error: |fatal: |^@submission |^@start )(.+)", text, re.MULTILINE)
    forecasts = re.findall(r"^@forecast (.*)", text, re.MULTILINE)
    outcome = Outcome(None, {}, {}, " ".join(dict.fromkeys(errors)),
                      is_accepted="@submission \n" in text,
                      has_forecast=bool(forecasts) and not any(forecasts), calls=calls)
    ends = {call.phase: call for call in calls if call["mode"] == "end"}
    if SECOND in trial.request:
        return _with_components(outcome, ends, spec, others)
    if "start.0" in ends:
        tasks = [] if "@failed" in text else re.findall(r"^@task (\S+) (\S+)", text, re.MULTILINE)
        outcome = dataclasses.replace(outcome, tasks=tasks if trial.runs_step else None)
        return _with_job(outcome, ends["start.0"], spec, others)
    for call in calls:
        if call.phase == "start.0" and call.record.get("withheld"):
            # slurmctld selects for each counted feature in a call of its own.
            if "*" in trial.request.get("constraint", ""):
                return dataclasses.replace(outcome, is_partial=True)
            outcome = dataclasses.replace(outcome, errors="", is_withheld=True,
                                          victims=call.victims)
            # A plugin that names victims allocates nothing until they have gone.
            return outcome if call.victims else _with_job(outcome, call, spec, others)
    return outcome


def _with_job(outcome: Outcome, call: Call, spec: ClusterSpec,
              others: Mapping[int, Job]) -> Outcome:
    return dataclasses.replace(outcome, job=job_of(call, spec), cpus=cpus_by_node(call),
                               others=others)


def _with_components(outcome: Outcome, ends: Mapping[str, Call], spec: ClusterSpec,
                     others: Mapping[int, Job]) -> Outcome:
    if not {"start.0", "start.1"} <= set(ends):
        return dataclasses.replace(
            outcome, is_partial=any(call.record.get("withheld") for call in outcome.calls))
    first = _with_job(outcome, ends["start.0"], spec, others)
    assert first.job
    second = _with_job(Outcome(None, {}, {}, ""), ends["start.1"], spec,
                       {**others, first.job.id: first.job})
    return dataclasses.replace(first, second=second)
