"""The MPI ports that slurmctld reserves for jobs with a step manager."""

from typing import Iterator, Sequence

from harness import Job
from harness.hostlist import expand_numbers

SETTINGS = {"PrologFlags": "Contain", "MpiParams": "ports=20000-20199"}
# Each task of a step that was given ports adds a line to it.
STEP_PORTS = "output/step-ports"


def runs_with_step_manager(job: Job) -> bool:
    return job.is_running and job.fields.get("StepMgrEnabled") == "Yes"


def wrong_ports(jobs: Sequence[Job]) -> Iterator[str]:
    holders: dict[tuple[str, int], int] = {}
    for job in filter(runs_with_step_manager, jobs):
        ports = expand_numbers(job.fields.get("ResvPorts", ""))
        if len(ports) < _fewest_ports(job):
            yield f"job {job.id} has {len(ports)} ports, and needs {_fewest_ports(job)}"
        for node in job.nodes:
            for port in ports:
                other = holders.setdefault((node, port), job.id)
                if other != job.id:
                    yield f"port {port} of {node} is held by jobs {other} and {job.id}"


def _fewest_ports(job: Job) -> int:
    """Two for each task of its fullest node, and one more. A rerun keeps the first run's count."""
    tasks = -(-int(job["NumTasks"]) // len(job.nodes)) if job["Restarts"] == "0" else 1
    return 2 * tasks + 1
