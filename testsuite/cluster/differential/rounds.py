"""Runs a scenario in rounds. In each, stock places some jobs, and both sides then meet them."""

import collections
import contextlib
import dataclasses
import itertools
import random
from typing import Iterable, Iterator

from harness import Cluster, Installation, Refused, Select

from . import requests
from .findings import Answer, Comparison
from .scenarios import Scenario
from .terms import Terms
from .trials import Outcome, Trial, run_trials

ROUND_LENGTH = 50
_IDLE_EVERY = 3  # rounds
_STEP_EVERY = 10  # requests


class _Arena(Cluster):
    def verify_health(self) -> None:
        """Stock crashes and miscounts now and then. Each round looks for the faults of ours."""


def compare(scenario: Scenario, numbers: Iterable[int], installation: Installation,
            seed: int) -> Iterator[Comparison]:
    """A request and its surroundings depend on the seed, the scenario and its number alone."""
    stock = dataclasses.replace(installation, select=Select.CONS_TRES)
    scenario = scenario.on(installation.release)
    with _Arena(scenario.spec, stock) as cluster:
        # 22.05 logs this of a step that could not start, which is judged as such.
        cluster.tolerated = "_step_dealloc_lps: CPU underflow"
        for node, cores in scenario.reserved_cores.items():
            cluster.scontrol("create reservation StartTime=now Duration=1440 Users=daemon "
                             f"Nodes={node} CoreCnt={cores}")
        for index, group in itertools.groupby(numbers, lambda n: n // ROUND_LENGTH):
            if index % _IDLE_EVERY != 1:
                _occupy(cluster, scenario, random.Random(f"{seed} {scenario.name} round {index}"))
            trials = {number: _trial(scenario, number, installation, seed) for number in group}
            yield from _run_round(cluster, scenario, trials, installation.select)
            cluster.cancel_all()


def _trial(scenario: Scenario, number: int, installation: Installation, seed: int) -> Trial:
    rng = random.Random(f"{seed} {scenario.name} {number}")
    return Trial(requests.Generator(scenario, installation.release, rng).draw(),
                 runs_step=number % _STEP_EVERY == 0)


def _occupy(cluster: Cluster, scenario: Scenario, rng: random.Random) -> None:
    for options, user in requests.background(scenario, rng):
        with contextlib.suppress(Refused):
            cluster.start(options, user)


def _turn_of(select: Select, cluster: Cluster, trials: list[Trial],
             idle: bool) -> tuple[list[Outcome], list[str]]:
    """The outcomes, and the faults that came with them."""
    cluster.stop()
    earlier = collections.Counter(cluster.faults())
    cluster.configure(select=select)
    cluster.resume()
    outcomes = run_trials(cluster, trials, idle)
    return outcomes, list(collections.Counter(cluster.faults()) - earlier)


def _run_round(cluster: Cluster, scenario: Scenario, trials: dict[int, Trial],
               ours: Select) -> Iterator[Comparison]:
    view = cluster.view()
    occupied = "; ".join(
        f"{node} cpus={','.join(map(str, sorted(held.cpus)))} mem={held.memory}"
        + "".join(f" {gres.name}={gres.count}{sorted(gres.devices)}" for gres in held.gres)
        for node, tenants in view.tenants().items() for _, held in tenants)
    idle = not occupied and not scenario.reserved_cores
    by_ours, faults = _turn_of(ours, cluster, list(trials.values()), idle)
    if faults:
        raise AssertionError(f"in requests {min(trials)} to {max(trials)}: {faults[:5]}")
    by_stock, _ = _turn_of(Select.CONS_TRES, cluster, list(trials.values()), idle=False)
    for (number, trial), *outcomes in zip(trials.items(), by_stock, by_ours):
        terms = Terms(trial.request, scenario)
        yield Comparison(f"{scenario.name}:{number}", terms, occupied,
                         *(Answer.judged(terms, outcome, view) for outcome in outcomes))
