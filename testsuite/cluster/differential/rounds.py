"""Runs a scenario in rounds. In each, stock places some jobs, and both sides then meet them."""

import dataclasses
import itertools
import random
from dataclasses import dataclass
from typing import Callable, Iterable, Iterator, Mapping, Optional, Sequence

from harness import Installation, Select
from harness.checker import View

from . import requests
from .arena import Arena
from .findings import Answer, Comparison
from .reservations import Reservation
from .scenarios import Scenario
from .terms import Terms
from .trials import Transcript, Trial, outcome_of

ROUND_LENGTH = 100  # a round's restarts cost as much as thirty requests
_IDLE_EVERY = 3  # rounds
_STEP_EVERY = 25  # requests


@dataclass(frozen=True)
class Round:
    """All that is needed to judge a round's requests."""

    scenario: Scenario
    index: int
    view: View  # before the requests
    reservations: Sequence[Reservation]
    trials: Mapping[int, Trial]
    stock: Sequence[Transcript] = ()
    ours: Sequence[Transcript] = ()
    faults: Sequence[str] = ()  # with our plugin, such as errors in slurmctld's log
    # Stock's answers once the other jobs are gone, to the requests that only it promised to start.
    stock_alone: Optional[Mapping[int, Transcript]] = None

    @property
    def occupied(self) -> str:
        return "; ".join(
            f"{node} cpus={','.join(map(str, sorted(held.cpus)))} mem={held.memory}"
            + "".join(f" {gres.name}={gres.count}{sorted(gres.devices)}" for gres in held.gres
                      if gres.count)
            + f" (low, {job['JobName']})" * (job["Partition"] == "low" or job["QOS"] == "scavenger")
            for node, tenants in self.view.tenants().items() for job, held in tenants)

    def asks_the_same_as(self, other: "Round") -> bool:
        return all(getattr(self, part) == getattr(other, part)
                   for part in ("scenario", "occupied", "reservations", "trials"))

    def comparisons(self) -> Iterator[Comparison]:
        others = {job.id: job for tenants in self.view.tenants().values() for job, _ in tenants}
        occupied = self.occupied
        for (number, trial), *sides in zip(self.trials.items(), self.stock, self.ours):
            terms = Terms(trial.request, self.scenario, self.reservations)
            outcomes = [outcome_of(side, trial, self.scenario.spec, others) for side in sides]
            stock, ours = (Answer.judged(terms, outcome, self.view) for outcome in outcomes)
            alone = None if occupied else stock
            if transcript := (self.stock_alone or {}).get(number):
                outcome = outcome_of(transcript, trial, self.scenario.spec, {})
                alone = Answer.judged(terms, outcome, self.view)
            yield Comparison(f"{self.scenario.name}:{number}", terms, occupied, stock, ours, alone)


def run_rounds(scenario: Scenario, numbers: Iterable[int], installation: Installation, seed: int,
               saved: Callable[[str, int], Optional[Round]] = lambda *_: None) -> Iterator[Round]:
    """A request and its surroundings depend on the seed, the scenario and its number alone.

    Stock is not asked again in a round that `saved` has, if that round asked the same.
    """
    scenario = scenario.on(installation.release)
    with Arena(scenario, installation) as arena:
        for index, group in itertools.groupby(numbers, lambda n: n // ROUND_LENGTH):
            if arena.select is not Select.CONS_TRES:
                arena.restart(select=Select.CONS_TRES)
            arena.cancel_all()
            if index % _IDLE_EVERY != 1:
                rng = random.Random(f"{seed} {scenario.name} round {index}")
                arena.occupy(requests.background(scenario, rng))
            trials = {number: _trial(scenario, number, seed) for number in group}
            yield play(arena, index, trials, installation.select, saved(scenario.name, index))


def _trial(scenario: Scenario, number: int, seed: int) -> Trial:
    rng = random.Random(f"{seed} {scenario.name} {number}")
    request = requests.Generator(scenario, scenario.release, rng).draw()
    # salloc --immediate gives up on a job that is left to a scheduler.
    is_deferred = requests.SECOND in request or (
        scenario.level("reservation-flag") == "magnetic" and "reservation" not in request)
    return Trial(request, number % _STEP_EVERY == 0 and not is_deferred)


def play(arena: Arena, index: int, trials: Mapping[int, Trial], ours: Select,
         saved: Optional[Round] = None) -> Round:
    """Puts the requests to both sides, on the cluster as it stands."""
    reservations = arena.reservations()
    blank = Round(arena.scenario, index, arena.view(), reservations, trials)
    by_ours, faults = arena.turn_of(ours, list(trials.values()))
    if (after := arena.reservations()) != reservations:
        faults.append("the reservations changed during the requests: to " + "; ".join(
            f"{each.name} {({node: sorted(cores) for node, cores in each.cores.items()})}"
            for each in after if each not in reservations))
    saved = saved if saved and saved.asks_the_same_as(blank) else None
    by_stock = saved.stock if saved else arena.turn_of(Select.CONS_TRES, list(trials.values()))[0]
    played = dataclasses.replace(blank, stock=by_stock, ours=by_ours, faults=faults,
                                 stock_alone=saved.stock_alone if saved else None)
    return _with_promises_tested(arena, played)


def _with_promises_tested(arena: Arena, played: Round) -> Round:
    """Stock can accept a job, and forecast its start, that it would never start rightly."""
    numbers = [number for number, each in zip(played.trials, played.comparisons())
               if each.only_stock_promises_a_start and not each.stock_alone]
    if not numbers:
        return played
    if arena.select is not Select.CONS_TRES:
        arena.restart(select=Select.CONS_TRES)
    arena.cancel_all()
    answers, _ = arena.turn_of(Select.CONS_TRES, [played.trials[number] for number in numbers])
    return dataclasses.replace(
        played, stock_alone={**(played.stock_alone or {}), **dict(zip(numbers, answers))})
