"""Draws requests, and the jobs that occupy the cluster before them."""

import random
import shlex
from typing import Optional

from harness import Nodes

from .levels import Level
from .scenarios import Scenario

# Long option -> its value, which is empty for a flag.
Request = dict[str, str]
# Under this key, a heterogeneous job has the command line of its second component.
SECOND = ":"


def command_line(request: Request) -> str:
    first = shlex.join(f"--{name}={value}" if value else f"--{name}"
                       for name, value in request.items() if name != SECOND)
    return f"{first} : {request[SECOND]}" if SECOND in request else first


def parse(line: str) -> Request:
    return dict(word.removeprefix("--").partition("=")[::2] for word in shlex.split(line))


def background(scenario: Scenario, rng: random.Random) -> list[tuple[str, Optional[str]]]:
    """The options and the user of each job. Some will not fit, which does no harm."""
    jobs = []
    counts = [0, 0, 1, 1, 2] if scenario.level("preemption") == "off" else [0, 1, 2, 2, 3]
    for group in scenario.spec.nodes:
        for node in group.each_name:
            for _ in range(rng.choice(counts)):
                options = [f"-w {node} -n{rng.randint(1, 4)} --time={60 * rng.randint(1, 5)}",
                           f"--mem={group.memory // rng.choice([3, 8, 16])}",
                           rng.choice(["", "", "-m block:block", "--oversubscribe"])]
                if group.gpus and rng.random() < 0.5:
                    options.append("--gres=" + rng.choice(["gpu:1", "gpu:1", "shard:2", "mps:40"]))
                options += [rng.choice(level.background) for level in scenario.levels
                            if level.background and rng.random() < _chance_of(level, group)]
                jobs.append((" ".join(filter(None, options)), rng.choice([None, None, "nobody"])))
    return jobs


def _chance_of(level: Level, group: Nodes) -> float:
    """How often a job that occupies these nodes takes one of the level's options."""
    if "PreemptType" in level.settings:
        return 0.75
    return 0.0 if "gres" in level.options and not group.gpus else 0.4


class Generator:
    """Aims at requests that are valid, and near the edge of what fits."""

    def __init__(self, scenario: Scenario, release: tuple[int, int], rng: random.Random) -> None:
        self._scenario, self._release, self._rng = scenario, release, rng
        self._request: Request = {}

    def draw(self) -> Request:
        if self._scenario.level("heterogeneous") == "on" and self._chance(0.08):
            return self._heterogeneous()
        return self._component()

    def _heterogeneous(self) -> Request:
        """Two requests that are each near the edge would seldom fit together."""
        first, second = (min((self._component() for _ in range(3)), key=len) for _ in range(2))
        # salloc carries these over from the first component, and licences are for that one only.
        for name in ("qos", "reservation", "time", "licenses"):
            second.pop(name, None)
        if "reservation" in first:
            second.setdefault("partition", "main")
        return {**first, SECOND: command_line(second or {"ntasks": "1"})}

    def _component(self) -> Request:
        self._request = {}
        self._size()
        for chance, part in ((0.45, self._gpus), (0.12, self._other_gres), (0.35, self._threads),
                             (0.45, self._memory), (0.2, self._distribution),
                             (0.3, self._node_choice), (0.17, self._sharing),
                             (0.4, self._topology)):
            if self._chance(chance):
                part()
        self._options_of_levels()
        return self._request

    def _options_of_levels(self) -> None:
        for name, values in (item for level in self._scenario.levels
                             for item in level.options.items()):
            if name == "gres" and (self._wants_gpus() or self._has("gres", "tres-per-task")):
                continue
            if self._chance(0.7 if name == "qos" and not self._has(name) else 0.4):
                self._set(name, *values)
        if self._has("reservation"):
            self._request.setdefault("partition", "main")  # and not the reservation's
        # Limits on minutes, and reservations that are yet to begin, depend on the time limit.
        if self._scenario.qos or self._scenario.level("reservation") != "none":
            self._set("time", 60, 60, 240)

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _set(self, name: str, *values: object) -> None:
        self._request[name] = str(self._rng.choice(values))

    def _has(self, *names: str) -> bool:
        return any(name in self._request for name in names)

    def _wants_gpus(self) -> bool:
        return "gpu" in command_line(self._request)

    def _size(self) -> None:
        nodes = self._rng.choice([1, 1, 2, 2, 3, 4])
        if self._chance(0.6):
            self._set("nodes", nodes, nodes, nodes, f"{nodes}-{nodes + self._rng.randint(1, 3)}")
        if self._chance(0.6):
            self._set("ntasks", *range(nodes, 4 * nodes + 2), 8 * nodes)
        if self._chance(0.1 if self._has("ntasks") else 0.5):
            self._set("ntasks-per-node", 1, 2, 2, 3, 4, 6)
        if self._chance(0.35):
            self._set("cpus-per-task", 1, 2, 2, 3, 4)

    def _gpus(self) -> None:
        kind = self._rng.choice(["", "", "", "a:", "b:"])
        form = self._rng.choice(["gres", "gres", "gpus", "gpus", "node", "task", "task", "socket",
                                 "mixed", "types"])
        if form == "gres":
            self._set("gres", *(f"gpu:{kind}{count}" for count in (1, 1, 2, 3)))
        elif form == "gpus":
            self._set("gpus", *(f"{kind}{count}" for count in (1, 2, 3, 4, 6)))
        elif form == "types":
            self._set("gpus", "a:1,b:1", "a:2,b:1", "a:3,b:1", "a:4,b:2", "b:3,a:1")
        elif form == "node":
            self._set("gpus-per-node", f"{kind}1", f"{kind}2")
        elif form == "task":
            self._gpus_per_task(kind)
        elif form == "socket":
            self._set("gpus-per-socket", f"{kind}1", f"{kind}1", f"{kind}2")
            self._set("sockets-per-node", 1, 2)
        else:
            self._set("gres", "gpu:a:1,gpu:b:1", "gpu:a:2,gpu:b:1", "gpu:1,nic:1")
        if form in ("gres", "gpus") and not self._has("ntasks-per-node") and self._chance(0.2):
            self._tasks_per_gpu()
        if not self._has("cpus-per-task") and self._chance(0.3):
            self._set("cpus-per-gpu", 1, 2, 3, 4)
        if self._chance(0.3):
            self._set("gres-flags", "enforce-binding", "enforce-binding", "disable-binding")

    def _gpus_per_task(self, kind: str) -> None:
        if not self._has("ntasks-per-node") or self._has("ntasks"):
            self._set("ntasks", 1, 2, 3, 4, 5, 6)
        if self._release >= (23, 11) and self._chance(0.3):
            self._set("tres-per-task", f"gres/gpu:{kind}1")
        else:
            self._set("gpus-per-task", f"{kind}1", f"{kind}1", f"{kind}2")

    def _tasks_per_gpu(self) -> None:
        self._set("ntasks-per-gpu", 1, 2, 3)
        self._request.pop("ntasks", None)
        if self._chance(0.4):
            self._request.pop("gres", None)
            self._request.pop("gpus", None)
            self._set("ntasks", *(int(self._request["ntasks-per-gpu"]) * n for n in (1, 2, 3)))

    def _other_gres(self) -> None:
        if self._has("gres"):
            return
        if self._wants_gpus():
            self._set("gres", "nic:1", "nic:2")
        elif self._release >= (23, 11) and self._has("ntasks") and self._chance(0.3):
            self._set("tres-per-task", "gres/shard:1", "gres/shard:2", "gres/nic:1")
            if "shard" in self._request["tres-per-task"] and self._scenario.has("MULTIPLE_SHARING"):
                self._set("gres-flags", "one-task-per-sharing", "multiple-tasks-per-sharing")
        else:
            self._set("gres", "shard:1", "shard:3", "shard:6", "mps:30", "mps:100", "nic:1",
                      "nic:3", "disk:1", "disk:2")

    def _threads(self) -> None:
        choices: list[tuple[str, list[object]]] = [
            ("ntasks-per-core", [1, 1, 2]), ("ntasks-per-socket", [1, 2, 3]),
            ("threads-per-core", [1, 1, 2]), ("mincpus", [2, 3, 6, 10]),
            ("hint", ["nomultithread", "multithread", "compute_bound", "memory_bound"]),
            ("sockets-per-node", [1, 2]), ("cores-per-socket", [2, 4, 6])]
        for name, values in self._rng.sample(choices, self._rng.choice([1, 1, 1, 2])):
            self._set(name, *values)
        if self._has("ntasks-per-core", "threads-per-core", "sockets-per-node", "cores-per-socket"):
            self._request.pop("hint", None)

    def _memory(self) -> None:
        if self._wants_gpus() and self._chance(0.4):
            self._set("mem-per-gpu", 1000, 3000, 7000)
        elif self._chance(0.5):
            self._set("mem-per-cpu", 300, 900, 1500, 3000)
        else:
            self._set("mem", 0, 1000, 5000, 11000, 20000)

    def _distribution(self) -> None:
        if self._chance(0.12):
            for name in ("nodes", "ntasks-per-node", "ntasks-per-gpu"):
                self._request.pop(name, None)
            nodes = self._rng.choices(["n1", "n2", "n3", "n4", "n7"], k=self._rng.randint(2, 5))
            self._request.update(distribution="arbitrary", nodelist=",".join(nodes),
                                 ntasks=str(len(nodes)))
        else:
            self._set("distribution", "block", "cyclic", "block:block", "block:cyclic",
                      "cyclic:block", "cyclic:fcyclic", "plane=2", "plane=3", "block,Pack",
                      "block,NoPack")

    def _node_choice(self) -> None:
        choices: list[tuple[str, list[object]]] = [
            ("contiguous", [""]), ("spread-job", [""]), ("use-min-nodes", [""]),
            ("nodelist", ["n1", "n3", "n7", "n2,n4"]), ("exclude", ["n[1-2]", "n3", "n[4-6]"]),
            ("constraint", ["red", "blue", "red&fast", "blue|fast", "[red|blue]",
                            "[red*1&blue*1]", "red*2"])]
        name, values = self._rng.choice(choices)
        if not self._has("nodelist"):
            self._set(name, *values)
        if "*" in self._request.get("constraint", "") and self._request.get("ntasks") == "1":
            self._request["ntasks"] = "2"  # one for each node that it names

    def _sharing(self) -> None:
        choices: list[tuple[str, list[object]]] = [
            ("exclusive", [""]), ("exclusive", ["", "user", "mcs"]), ("overcommit", [""]),
            ("oversubscribe", [""]), ("core-spec", [0, 1, 2]), ("thread-spec", [1, 2])]
        name, values = self._rng.choice(choices)
        self._set(name, *values)

    def _topology(self) -> None:
        if self._scenario.spec.switches:
            self._set("switches", "1@60", "1@60", "2@60")
        elif self._scenario.spec.blocks:
            if self._request.get("nodes") in ("2", "4"):
                self._set("segment", 1, 2)
            elif not self._has("oversubscribe"):
                self._set("exclusive", "topo")
        elif self._scenario.has("OverSubscribe=YES") and not self._has("exclusive"):
            self._set("oversubscribe", "")
