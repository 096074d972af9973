"""A scenario's cluster, whose slurmctld has the recorder and can change its select plugin."""

import collections
import dataclasses
import shutil
from typing import Optional, Sequence

from harness import Cluster, Installation, Select

from .reservations import Reservation, parse_reservations, reservation_commands
from .scenarios import Scenario
from .trials import RECORDS, Transcript, Trial, run_trials


class Arena(Cluster):
    """It starts with stock."""

    def __init__(self, scenario: Scenario, installation: Installation) -> None:
        libraries = [installation.test_library(name) for name in ("recorder", "requester")]
        super().__init__(scenario.spec, dataclasses.replace(installation, select=Select.CONS_TRES))
        self.scenario = scenario
        self._background: Sequence[tuple[str, Optional[str]]] = ()
        self._gone: frozenset[str] = frozenset()
        # 22.05 logs the first of a step that could not start, which is judged as such. 24.11 logs
        # the second as it takes back a whole node's specialized cores, which it never charged.
        self.tolerated = "_step_dealloc_lps: CPU underflow|job_update_tres_cnt: cpu_cnt underflow"
        # Copies, so that every user can read them and a rebuild cannot change them under us.
        recorder, requester = (shutil.copy(path, self.directory) for path in libraries)
        self.controller_environment = {"LD_PRELOAD": recorder, "RECORDER_WITHHOLDS": "1",
                                       "RECORDER_FILE": str(self.directory / RECORDS)}
        self._with_requester = ":".join([*installation.sanitizer_runtimes, requester])

    def __enter__(self) -> "Arena":
        super().__enter__()
        return self

    def boot(self) -> None:
        # slurmctld syncs its state to disk for each job.
        (self.directory / "state").mkdir()
        self.run("mount -t tmpfs tmpfs state")
        super().boot()
        if self.scenario.qos:
            self._add_limits()
        for command in reservation_commands(self.scenario):
            self.scontrol(command)
        if self.scenario.level("reservation") != "none":
            self.restart()  # under CR_CPU, the first restart halves a reservation of cores

    def verify_health(self) -> None:
        """Stock crashes and miscounts now and then. Each round looks for the faults of ours."""

    def reservations(self) -> list[Reservation]:
        if self.scenario.level("reservation") == "none":
            return []
        return parse_reservations(self.scontrol("show reservation"), self.scenario)

    def occupy(self, jobs: Sequence[tuple[str, Optional[str]]]) -> None:
        """Starts those that fit, each with its options and as its user."""
        self._background, self._gone = jobs, frozenset()
        commands = [
            (f"setpriv --reuid={user} --regid=65534 --clear-groups " if user else "")
            + f"env LD_PRELOAD={self._with_requester} "
            + f"salloc --no-shell --job-name=busy{number} {options}"
            for number, (options, user) in enumerate(jobs)]
        self.run(["sh", "-c", "\n".join(commands)], check=False,
                 environment={"REQUESTER_OCCUPIES": "1"})

    def keep_all_but(self, gone: frozenset[str]) -> None:
        """Leaves stock with the jobs that last occupied the cluster, but for those named."""
        if self.select is not Select.CONS_TRES:
            self.restart(select=Select.CONS_TRES)
        if not gone >= self._gone:
            self.cancel_all()
            self.occupy(self._background)
        leaving = {job.id for tenants in self.view().tenants().values() for job, _ in tenants
                   if job["JobName"] in gone}
        if leaving:
            self.cancel(*leaving)
        self._gone = gone

    def ask(self, trials: Sequence[Trial]) -> list[Transcript]:
        return run_trials(self, trials, self._with_requester)

    def turn_of(self, select: Select,
                trials: Sequence[Trial]) -> tuple[list[Transcript], list[str]]:
        """The transcripts, and the faults that came with them."""
        self.stop()
        earlier = collections.Counter(self.faults())
        self.configure(select=select)
        self.resume()
        return self.ask(trials), list(collections.Counter(self.faults()) - earlier)

    def _add_limits(self) -> None:
        names = ",".join([*self.scenario.qos, "scavenger"])
        commands = ["add account site", "add user nobody,daemon account=site", "add qos scavenger",
                    "modify qos normal set Preempt=scavenger",
                    *(f"add qos {name} Preempt=scavenger {limits}"
                      for name, limits in self.scenario.qos.items())]
        self.run("sacctmgr --immediate", stdin="\n".join([*commands, "exit\n"]))
        # That process does not know the last QOS that it added.
        self.run(f"sacctmgr --immediate modify user root,nobody set qos+={names}")
        # slurmctld reads all of this when it starts.
        self.restart()
