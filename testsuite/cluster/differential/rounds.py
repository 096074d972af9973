"""Runs a scenario in rounds. In each, stock places some jobs, and both sides then meet them."""

import collections
import dataclasses
import itertools
import random
from dataclasses import dataclass
from typing import Callable, Container, Iterable, Iterator, Mapping, Optional, Sequence

from harness import Installation, Job, Select
from harness.checker import View

from . import requests
from .arena import Arena
from .findings import Answer, Comparison
from .known import explanation
from .promises import Gone, still_to_try
from .reservations import Reservation
from .scenarios import Scenario
from .terms import Terms
from .trials import Transcript, Trial, outcome_of

ROUND_LENGTH = 100  # a round's restarts cost as much as thirty requests
_IDLE_EVERY = 3  # rounds
_STEP_EVERY = 25  # requests


@dataclass(frozen=True)
class Retry:
    """Stock's answers to some of a round's requests, once some of the round's jobs have gone."""

    gone: Gone
    view: View
    answers: Mapping[int, Transcript]


def _jobs_in(view: View) -> dict[int, Job]:
    return {job.id: job for tenants in view.tenants().values() for job, _ in tenants}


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
    retries: Sequence[Retry] = ()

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

    def only(self, numbers: Container[int]) -> "Round":
        kept = [number in numbers for number in self.trials]
        return dataclasses.replace(
            self, trials=dict(itertools.compress(self.trials.items(), kept)),
            stock=list(itertools.compress(self.stock, kept)),
            ours=list(itertools.compress(self.ours, kept)))

    def comparisons(self) -> Iterator[Comparison]:
        occupied = self.occupied
        limits = {job["JobName"]: int(job["TimeLimit"].partition(":")[0])
                  for job in _jobs_in(self.view).values()}
        for (number, trial), *sides in zip(self.trials.items(), self.stock, self.ours):
            terms = Terms(trial.request, self.scenario, self.reservations)
            stock, ours = (_judged(terms, trial, side, self.view) for side in sides)
            retries = {retry.gone: _judged(terms, trial, retry.answers[number], retry.view)
                       for retry in self.retries if number in retry.answers}
            yield Comparison(f"{self.scenario.name}:{number}", terms, occupied, stock, ours, limits,
                             retries)


def _judged(terms: Terms, trial: Trial, transcript: Transcript, view: View) -> Answer:
    outcome = outcome_of(transcript, trial, terms.scenario.spec, _jobs_in(view))
    return Answer.judged(terms, outcome, view)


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
            rng = random.Random(f"{seed} {scenario.name} round {index}")
            arena.occupy(requests.background(scenario, rng) if index % _IDLE_EVERY != 1 else [])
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
                                 retries=saved.retries if saved else ())
    return _with_promises_tested(arena, played)


def _with_promises_tested(arena: Arena, played: Round) -> Round:
    """Stock can accept a job, forecast its start or name its victims, and then not start it."""
    disputed = played
    while wanted := _retries_wanted(disputed):
        retries = list(played.retries)
        for gone in sorted(wanted, key=len):
            arena.keep_all_but(gone)
            view, numbers = arena.view(), sorted(wanted[gone])
            answers = arena.ask([played.trials[number] for number in numbers])
            retries.append(Retry(gone, view, dict(zip(numbers, answers))))
        played = dataclasses.replace(played, retries=retries)
        disputed = played.only(set().union(*wanted.values()))
    return played


def _retries_wanted(played: Round) -> dict[Gone, set[int]]:
    wanted = collections.defaultdict(set)
    for number, each in zip(played.trials, played.comparisons()):
        for finding in each.findings:
            if not explanation(each, finding) and (gone := still_to_try(each, finding)):
                wanted[gone].add(number)
    return wanted
