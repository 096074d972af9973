"""A slurmctld with no slurmd, which a benchmark fills, saves and starts again."""

import dataclasses
import re
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Iterable, Optional

from harness import Cluster, ClusterSpec, Installation, Select, wait_for
from harness.cluster import parse_time
from harness.hostlist import expand_names

from . import meters

PATIENCE = 1800.0
_SCHEDULER = ("default_queue_depth=1000000", "batch_sched_delay=1", "sched_interval=1")
# Every job is tested and planned, in one cycle. The pause keeps the start-up out of the figures.
_BACKFILL = ("bf_interval=3", "bf_max_time=3600", "bf_max_job_test=100000", "bf_window=43200",
             "bf_continue", "bf_yield_interval=10000000", "bf_yield_sleep=1000")


@dataclass(frozen=True)
class Listed:
    running: bool
    cpus: int
    start: Optional[datetime]
    nodes: list[str]  # where it runs, or where it is planned


@dataclass(frozen=True)
class Statistics:
    started: int
    main_cycles: int
    backfill_cycles: int
    last_tested: int


class Controller(Cluster):
    def __init__(self, spec: ClusterSpec, installation: Installation, clock: Path) -> None:
        if (installation.stock_plugins / "auth_none.so").exists():
            spec = _with_settings(spec, AuthType="auth/none")
        super().__init__(_scheduling(spec, backfill=False), installation)
        self.start_patience = PATIENCE  # stock needs minutes to recover 50,000 jobs
        self._clock = clock
        self._tallies = self.directory / "tallies"

    def start_controller(self) -> None:
        self._tallies.write_bytes(meters.EMPTY_TALLIES)
        self.controller_environment = {"LD_PRELOAD": str(self._clock),
                                       "PLUGIN_CLOCK_FILE": str(self._tallies),
                                       "PLUGIN_CLOCK_TYPE": self.select.select_type}
        super().start_controller()

    def save(self) -> None:
        self.stop_controller()
        (self.directory / "state").rename(self.directory / "saved")

    def start_from_saved(self, select: Select, backfill: bool) -> None:
        shutil.rmtree(self.directory / "state", ignore_errors=True)
        shutil.copytree(self.directory / "saved", self.directory / "state")
        # slurmctld loads every select plugin that it finds, which would count as stock's memory.
        self.uninstall_our_plugins()
        self.configure(_scheduling(self.spec, backfill), select)
        self.start_controller()

    def submit_all(self, jobs: Iterable[str]) -> None:
        script = "".join(f"sbatch --quiet --output=/dev/null {options} --wrap=true\n"
                         for options in jobs)
        self.sandbox.run(["sh", "-e"], self.environment, stdin=script, timeout=PATIENCE)

    def start_what_fits(self, arrays: list[tuple[str, int]]) -> None:
        """Cancels the rest."""
        expected = self.statistics().started + sum(size for _, size in arrays)
        self.submit_all(f"--array=1-{size} {options}" for options, size in arrays)
        last_start = self.statistics()

        def has_settled() -> bool:
            nonlocal last_start
            now = self.statistics()
            if now.started > last_start.started:
                last_start = now
            return now.started == expected or now.main_cycles > last_start.main_cycles + 1

        wait_for(has_settled, "the cluster to fill", PATIENCE)
        self.run("scancel --state=PENDING --partition=main")

    def end_all(self, jobs: list[str]) -> None:
        self.sandbox.run(["xargs", "--no-run-if-empty", "scancel"], self.environment,
                         stdin="\n".join(jobs), timeout=PATIENCE)
        wait_for(lambda: not self.run("squeue -h -t CG").stdout, "the jobs to end", PATIENCE)

    def wait_for_scheduler(self) -> None:
        """Returns when a whole cycle of the main scheduler has run."""
        goal = self.statistics().main_cycles + 2
        wait_for(lambda: self.statistics().main_cycles >= goal, "the main scheduler", PATIENCE)

    def statistics(self) -> Statistics:
        text = self.run("sdiag").stdout
        main, backfill = re.findall(r"Total cycles: *(\d+)", text)
        return Statistics(int(re.findall(r"Jobs started: *(\d+)", text)[0]), int(main),
                          int(backfill), int(re.findall(r"\(try sched\): *(\d+)", text)[0]))

    def listed(self, options: str = "") -> dict[str, Listed]:
        jobs = {}
        listing = self.run(f"squeue -h -t PD,R,CF -o '%i|%t|%C|%S|%N|%Y' {options}").stdout
        for line in listing.split():
            job, state, cpus, start, nodes, planned = line.replace("(null)", "").split("|")
            jobs[job] = Listed(state != "PD", int(cpus),
                               None if start == "N/A" else parse_time(start),
                               expand_names(nodes or planned))
        return jobs

    def tallies(self) -> dict[str, meters.Tally]:
        return meters.plugin_tallies(self._tallies)


def _with_settings(spec: ClusterSpec, **settings: str) -> ClusterSpec:
    return dataclasses.replace(spec, settings={**spec.settings, **settings})


def _scheduling(spec: ClusterSpec, backfill: bool) -> ClusterSpec:
    parameters = [*_SCHEDULER, *(_BACKFILL if backfill else ["bf_interval=-1"])]
    return _with_settings(spec, SchedulerParameters=",".join(parameters))
