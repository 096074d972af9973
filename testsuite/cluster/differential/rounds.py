"""Runs a scenario in rounds. In each, stock places some jobs, and both sides then meet them."""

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
from .trials import Trial, run_trials

ROUND_LENGTH = 50
_IDLE_EVERY = 3  # rounds
_STEP_EVERY = 10  # requests


def compare(scenario: Scenario, numbers: Iterable[int], installation: Installation,
            seed: int) -> Iterator[Comparison]:
    """A request and its surroundings depend on the seed, the scenario and its number alone."""
    stock = dataclasses.replace(installation, select=Select.CONS_TRES)
    with Cluster(scenario.spec, stock) as cluster:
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


def _run_round(cluster: Cluster, scenario: Scenario, trials: dict[int, Trial],
               ours: Select) -> Iterator[Comparison]:
    view = cluster.view()
    occupied = "; ".join(
        f"{node} cpus={','.join(map(str, sorted(held.cpus)))} mem={held.memory}"
        + "".join(f" {gres.name}={gres.count}{sorted(gres.devices)}" for gres in held.gres)
        for node, tenants in view.tenants().items() for _, held in tenants)
    stocks_faults = set(cluster.faults())
    cluster.restart(select=ours)
    idle = not occupied and not scenario.reserved_cores
    by_ours = run_trials(cluster, list(trials.values()), idle)
    if faults := set(cluster.faults()) - stocks_faults:
        raise AssertionError(f"in requests {min(trials)} to {max(trials)}: {sorted(faults)[:5]}")
    cluster.restart(select=Select.CONS_TRES)
    by_stock = run_trials(cluster, list(trials.values()), idle=False)
    for (number, trial), *outcomes in zip(trials.items(), by_stock, by_ours):
        terms = Terms(trial.request, scenario)
        yield Comparison(f"{scenario.name}:{number}", terms, occupied,
                         *(Answer.judged(terms, outcome, view) for outcome in outcomes))
