"""Counts the comparisons, and prints the findings by kind."""

import collections
import re
from dataclasses import dataclass, field
from typing import Iterator

from .findings import Comparison
from .known import explanation
from .oracle import Finding
from .requests import command_line
from .rounds import Round
from .trials import STUCK

_MODE = re.compile(r" after (\S+)$")


@dataclass
class _Group:
    """The findings of one kind."""

    count: int = 0
    modes: set[str] = field(default_factory=set)
    examples: list[tuple[int, str, str]] = field(default_factory=list)  # size, name and text
    shared: set[str] = field(default_factory=set)  # the options and levels that all of them have


class Report:
    """Keeps only the shortest examples of each kind, so a run of any length fits in memory."""

    def __init__(self, seed: int, examples: int = 3, kinds: str = "") -> None:
        self._seed, self._examples, self._kinds = seed, examples, re.compile(kinds)
        self._groups: dict[str, _Group] = collections.defaultdict(_Group)
        self._known: collections.Counter[str] = collections.Counter()
        self._stock_stuck: list[str] = []
        self.totals: collections.Counter[str] = collections.Counter()

    @property
    def has_findings(self) -> bool:
        return bool(self._groups)

    def add_round(self, played: Round) -> None:
        for comparison in played.comparisons():
            self.add(comparison)
        name = f"{played.scenario.name}:{min(played.trials)}"
        for fault in played.faults:
            # Times, job ids and counts would make each line a kind of its own.
            kind = re.sub(r"\d+", "N", re.sub(r"^\[.*?\] |^slurmctld: ", "", fault))[:46]
            self._add(f"fault: {kind}", 0, name, set(str(played.scenario).split()),
                      f"{name} to {max(played.trials)}  {fault[:300]}")

    def add(self, each: Comparison) -> None:
        self._count(each)
        seen = set()
        for finding in each.findings:
            kind = _MODE.sub("", finding.kind)
            if known := explanation(each, finding):
                self._known[known] += 1
                continue
            if kind not in seen:
                seen.add(kind)
                traits = {*str(each.terms.scenario).split(),
                          *(f"--{name}" for name in each.terms.request)}
                self._add(kind, 2 * len(each.terms.request) + len(traits) + bool(each.occupied),
                          each.name, traits, _describe(each, finding))
            if kind in self._groups:
                self._groups[kind].modes.update(_MODE.findall(finding.kind))
        self.totals["with findings"] += any(map(self._kinds.search, seen))

    def _add(self, kind: str, size: int, name: str, traits: set[str], text: str) -> None:
        if not self._kinds.search(kind):
            return
        group = self._groups[kind]
        group.shared = group.shared & traits if group.count else traits
        group.count += 1
        group.examples = sorted([*group.examples, (size, name, text)])[:self._examples]

    def _count(self, each: Comparison) -> None:
        self.totals["requests"] += 1
        self.totals["gains"] += each.ours.is_right and not each.stock.is_right
        for side, answer in (("stock", each.stock), ("ours", each.ours)):
            outcome = answer.outcome
            self.totals.update({
                f"{side} accepted": int(outcome.is_accepted), f"{side} right": int(answer.is_right),
                f"{side} started": int(bool(outcome.job)), f"{side} calls": len(outcome.calls),
                f"{side} preempting": int(bool(outcome.victims)),
                f"{side} heterogeneous": int(bool(outcome.second)),
                f"{side} broken": int(bool(answer.broken)),
                f"{side} steps": int(outcome.tasks is not None),
                f"{side} bad steps": int(bool(answer.step_fault))})
        if each.stock.outcome.errors == STUCK:
            self._stock_stuck.append(f"{each.name}  salloc {command_line(each.terms.request)}")

    def findings(self) -> Iterator[str]:
        for kind, group in sorted(self._groups.items()):
            modes = f" after {', '.join(sorted(group.modes))}" if group.modes else ""
            yield f"== {kind}{modes} ({group.count})"
            if group.count > max(5, len(group.examples)) and group.shared - {"defaults"}:
                yield f"All have: {' '.join(sorted(group.shared))}"
            yield from (text for *_, text in group.examples)
            if group.examples:
                names = " ".join(name for _, name, _ in group.examples)
                yield f"Again: --seed {self._seed} --only {names}\n"

    def counts(self) -> Iterator[str]:
        totals = self.totals
        yield f"{totals['requests']} requests"
        for side in ("stock", "ours"):
            yield ("{}: {} accepted, {} started ({} preempting, {} heterogeneous), {} broke a term;"
                   " {} steps, {} went wrong; {} calls recorded").format(side, *(
                       totals[f"{side} {name}"] for name in (
                           "accepted", "started", "preempting", "heterogeneous", "broken", "steps",
                           "bad steps", "calls")))
        if self._stock_stuck:
            yield (f"with stock, {STUCK} {len(self._stock_stuck)} times, such as at "
                   f"{min(self._stock_stuck, key=len)}")
        yield f"{totals['gains']} right with ours only"
        yield from (f"{count} known: {name}" for name, count in self._known.most_common())
        yield f"{totals['with findings']} requests with findings, of {len(self._groups)} kinds"


def _describe(each: Comparison, finding: Finding) -> str:
    """A difference in the record is told by its values; any other, by both allocations."""
    lines = [f"{each.name}  salloc {command_line(each.terms.request)}",
             f"    under: {each.terms.scenario}"]
    if finding.detail:
        lines.append(f"    what:  {finding.detail}")
    if not _MODE.search(finding.kind):
        lines += [f"    busy:  {each.occupied or 'nothing'}", f"    stock: {each.stock}",
                  f"    ours:  {each.ours}"]
    return "\n".join(lines)
