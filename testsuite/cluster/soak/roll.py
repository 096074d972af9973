"""The roll call: every job that Slurm took is either still known or has a recorded end."""

import collections
import re
import time

from .jobs import Submission
from .site import Site

_ENDED = re.compile(
    r"JobId=(\d+) .* Name=(\S+) JobState=(\w+) .* NodeList=(\S*) .*?(?:ArrayTaskId=(\d+)|$)")
_NOT_THE_END = ("PENDING", "REQUEUED", "RESIZING")
# A job that is no array has no task. Nor has the record with which the rest of an array ends.
_ALL_TASKS = ""


class Roll:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._read = 0
        self._owed: dict[str, tuple[int, float]] = {}  # by name: how many jobs, and since when
        self._ended: dict[str, set[str]] = collections.defaultdict(set)
        self._placed: set[tuple[str, str]] = set()
        self._requeued: dict[int, tuple[str, str]] = {}
        self.on_real_nodes = 0
        self.ends: collections.Counter[str] = collections.Counter()
        self.unsaved = 0

    @property
    def placed(self) -> int:
        """How many jobs have held nodes and given them back."""
        return len(self._placed)

    def submit(self, submissions: list[Submission]) -> None:
        # Without a controller, each further sbatch would keep trying for half a minute.
        commands = (f"{job.command} || pgrep -x slurmctld >&2 || exit" for job in submissions)
        taken = set(self._site.shell(commands).split())
        self._owed.update({job.name: (job.jobs, time.time())
                           for job in submissions if job.name in taken})

    def excuse_unsaved(self) -> None:
        """Slurm saves its jobs every few seconds, and SIGKILL loses those that came since."""
        state = (self._site.directory / "state/job_state").read_bytes()
        header = re.match(rb"\0\0\0\x11PROTOCOL_VERSION\0..(.{8})", state, re.DOTALL)
        assert header, "job_state does not begin with its time"
        saved = int.from_bytes(header[1], "big")
        for name, (jobs, since) in list(self._owed.items()):
            if since >= saved:
                self.unsaved += jobs
                del self._owed[name]

    def read_ends(self) -> None:
        with (self._site.directory / "log/ended").open("rb") as file:
            file.seek(self._read)
            text = file.read().rpartition(b"\n")[0]
        self._read += len(text)
        for line in filter(None, text.decode().splitlines()):
            match = _ENDED.search(line)
            assert match, line
            self._note_end(*match.groups(default=""))

    def call(self) -> None:
        known = self._listed()
        # A controller that is stopping still ends jobs, but has closed its record of ends.
        for name, tasks in self._listed("--states=CD,F,NF,PR").items():
            self._ended[name] |= tasks
        self.read_ends()
        # Slurm records no end for a job that is cancelled while it is being requeued.
        for id in self._requeued.keys() & self._site.cancelled:
            name, task = self._requeued.pop(id)
            self._ended[name].add(task)
        for name, (jobs, _) in list(self._owed.items()):
            ended = self._ended[name]
            if len(ended | known[name]) < jobs and _ALL_TASKS not in ended:
                raise AssertionError(f"of the {jobs} jobs named {name}, these have ended: {ended}, "
                                     f"and slurmctld knows these: {known[name]}")
            if not known[name]:
                del self._owed[name]

    def _listed(self, options: str = "") -> dict[str, set[str]]:
        tasks = collections.defaultdict(set)
        for line in self._site.run(f"squeue -a -r -h -o '%j %K' {options}").stdout.splitlines():
            name, task = line.split()
            tasks[name].add(task.replace("N/A", ""))
        return tasks

    def _note_end(self, id: str, name: str, state: str, nodes: str, task: str) -> None:
        self.ends[state] += 1
        if state in _NOT_THE_END:
            self._requeued[int(id)] = name, task
        else:
            self._ended[name].add(task)
        if nodes not in ("", "(null)") and (name, task) not in self._placed:
            self._placed.add((name, task))
            self.on_real_nodes += "r" in nodes
