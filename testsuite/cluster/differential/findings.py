"""Compares the two sides' answers to one request."""

import collections
import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Iterator, Mapping

from harness import Job
from harness.checker import View

from . import locality, oracle
from .judge import broken_terms, step_fault
from .oracle import Finding
from .requests import SECOND, parse
from .terms import Terms
from .trials import OUTRANKED, STUCK, Outcome


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    broken: list[str]
    step_fault: str

    @staticmethod
    def judged(terms: Terms, outcome: Outcome, view: View) -> "Answer":
        broken = broken_terms(terms, outcome, view) if outcome.job else []
        if outcome.second:
            inherited = {"time": terms.request["time"]} if "time" in terms.request else {}
            second = dataclasses.replace(terms, request=inherited | parse(terms.request[SECOND]))
            broken = sorted({*broken, *broken_terms(second, outcome.second, view)})
        return Answer(outcome, broken, step_fault(terms, outcome))

    @property
    def is_right(self) -> bool:
        return bool(self.outcome.job) and not self.broken and not self.step_fault

    def __str__(self) -> str:
        faults = ", ".join(filter(None, [*self.broken, self.step_fault]))
        return f"{self.outcome}{f'  [wrong: {faults}]' if faults else ''}"


@dataclass(frozen=True)
class Comparison:
    name: str  # SCENARIO:NUMBER
    terms: Terms
    occupied: str
    stock: Answer
    ours: Answer
    limits: Mapping[str, int] = field(default_factory=dict)  # each other job's hours, by its name
    # Stock's answers once some of those jobs have gone.
    retries: Mapping[frozenset[str], Answer] = field(default_factory=dict)

    @functools.cached_property
    def findings(self) -> list[Finding]:
        """One of each kind."""
        if self.ours.outcome.errors == STUCK:
            both = self.stock.outcome.errors == STUCK
            return [Finding(f"with {'both' if both else 'ours'}, {STUCK}")]
        if any(OUTRANKED in side.outcome.errors for side in (self.stock, self.ours)):
            return [Finding("the job of an earlier request is still waiting")]
        found = list(self._of_ours())
        if self.stock.outcome.errors != STUCK:
            if not (self.stock.outcome.is_partial or self.ours.outcome.is_partial):
                found += [*self._of_admission(), *self._of_allocations()]
            found += self._of_records(found)
        return list({finding.kind: finding for finding in reversed(found)}.values())[::-1]

    def _of_ours(self) -> Iterator[Finding]:
        for term in self.ours.broken:
            yield Finding(f"{'both break' if term in self.stock.broken else 'ours breaks'} {term}")
        if self.ours.step_fault and not self.stock.step_fault:
            yield Finding(f"with ours, {self.ours.step_fault}")
        if self.ours.outcome.job:
            yield from locality.missed(self.terms, self.ours.outcome)

    def _of_admission(self) -> Iterator[Finding]:
        stock, ours = self.stock.outcome, self.ours.outcome
        if self.stock.is_right and not ours.goes_ahead:
            yield Finding("only stock starts it")
        elif stock.victims and not ours.goes_ahead:
            yield Finding("only stock preempts for it")
        elif ours.victims and not stock.goes_ahead:
            yield Finding("only ours preempts for it")
        elif stock.is_accepted != ours.is_accepted:
            yield Finding(f"only {'ours' if ours.is_accepted else 'stock'} accepts it")
        elif stock.has_forecast != ours.has_forecast:
            yield Finding(f"only {'ours' if ours.has_forecast else 'stock'} forecasts its start")
        if ours.is_accepted and not ours.goes_ahead and self._nothing_holds_it_back:
            both = stock.is_accepted and not stock.job
            yield Finding(f"{'both accept' if both else 'ours accepts'} it, and it pends on an "
                          "idle cluster")

    @property
    def _nothing_holds_it_back(self) -> bool:
        """The components of a heterogeneous job can hold each other back."""
        return not (self.occupied or self.terms.reservations
                    or {"qos", "switches", SECOND} & set(self.terms.request))

    def _of_allocations(self) -> Iterator[Finding]:
        stock, ours = self.stock.outcome, self.ours.outcome
        if (self.stock.is_right or stock.victims) and self._victims(ours) > self._victims(stock):
            yield Finding("ours preempts more jobs")
        if not (self.stock.is_right and stock.job and ours.job):
            return
        yield from locality.worse_than_stock(self.terms, stock, ours)
        # Unlike nodes round a request differently, and a withheld job has not been charged.
        if self._shapes(stock.job) == self._shapes(ours.job) and not self.ours.broken:
            if stock.is_withheld == ours.is_withheld:
                yield from _charge_differences(stock, ours)

    def _victims(self, outcome: Outcome) -> int:
        """Those that are suspended are not named by the plugin, but hold the same CPUs."""
        job = outcome.job
        if not (job and self.terms.scenario.has("SUSPEND") and job["Partition"] == "main"):
            return len(outcome.victims)
        return sum(any(held.cpus & other.holdings[node].cpus
                       for node, held in job.holdings.items() if node in other.holdings)
                   for other in outcome.others.values()
                   if other["Partition"] == "low" and other.is_running)

    def _shapes(self, job: Job) -> list[str]:
        return [self.terms.scenario.spec.group_of(node).names for node in job.nodes]

    def _of_records(self, earlier: list[Finding]) -> Iterator[Finding]:
        """Leaves out what only repeats a difference that the job's user already sees."""
        stock, ours = self.stock.outcome, self.ours.outcome
        repeats: tuple[str, ...] = ()
        if (stock.goes_ahead, stock.is_accepted) != (ours.goes_ahead, ours.is_accepted):
            repeats += ("returns success", "for stock's success")
        if not stock.goes_ahead:
            # A selection that slurmctld then rejects is no better than none.
            repeats += ("run-now names more victims", "run-now returns failure for stock's success",
                        "memory_allocated differs", "cpu_array")
        if self.stock.broken or any(": ours gives " in finding.kind for finding in earlier):
            repeats += ("total_cpus is greater", "total_gres is greater",
                        "memory_allocated differs", "cpu_array")
        if self.stock.broken or Finding("ours preempts more jobs") in earlier:
            repeats += ("more victims",)
        has_counts = "*" in " ".join(self.terms.request.values())
        if has_counts:
            # slurmctld asks for each counted feature first, and then requires the nodes it got.
            repeats += ("req_node_bitmap",)
        for calls in oracle.paired(stock.calls, ours.calls):
            if has_counts and not calls[1]["details"]["req_node_bitmap"]:
                continue
            # Backfill asks about a component from a time that depends on the other's nodes.
            is_in_backfill = SECOND in self.terms.request and calls[1].phase.startswith("start")
            ignored = repeats + ("starts later",) * is_in_backfill
            yield from (finding for finding in oracle.differences(*calls)
                        if not any(words in finding.kind for words in ignored))


def _charge(outcome: Outcome) -> dict[str, int]:
    assert outcome.job
    charge = collections.Counter({"CPUs": int(outcome.job["NumCPUs"]), "memory": outcome.memory})
    for held in outcome.job.holdings.values():
        for gres in held.gres:
            charge[gres.name.partition(":")[0]] += gres.count
    return charge


def _charge_differences(stock: Outcome, ours: Outcome) -> Iterator[Finding]:
    """Names the first amount that differs, since memory and the rest often follow from it."""
    assert stock.job and ours.job
    theirs, mine = _charge(stock), _charge(ours)
    for name in [*sorted({*theirs, *mine} - {"CPUs", "memory"}), "CPUs", "memory"]:
        if theirs[name] != mine[name]:
            yield Finding(f"{name}: ours gives {'more' if mine[name] > theirs[name] else 'less'}")
            return
    for name in ("AllocTRES", "ResvPortCnt"):
        # Which type of GPU an untyped request gets is the plugin's choice.
        values = [[part for part in job.fields.get(name, "").split(",") if ":" not in part]
                  for job in (stock.job, ours.job)]
        if values[0] != values[1]:
            yield Finding(f"{name} differs", f"stock {stock.job[name]}, ours {ours.job[name]}")
