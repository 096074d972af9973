"""Prints the counts, and the findings by kind."""

import collections
from typing import Iterator, Sequence

from .findings import Comparison
from .known import explanation
from .requests import command_line
from .trials import STUCK


def unexplained(comparisons: Sequence[Comparison]) -> list[Comparison]:
    return [each for each in comparisons if each.finding and not explanation(each)]


def findings(comparisons: Sequence[Comparison], seed: int) -> Iterator[str]:
    by_kind = collections.defaultdict(list)
    for comparison in unexplained(comparisons):
        by_kind[comparison.finding].append(comparison)
    for kind, group in sorted(by_kind.items()):
        yield f"== {kind} ({len(group)})"
        for each in sorted(group, key=lambda each: len(each.terms.request)):
            yield f"{each.name}  salloc {command_line(each.terms.request)}"
            yield f"    busy:  {each.occupied or 'nothing'}"
            yield f"    stock: {each.stock}"
            yield f"    ours:  {each.ours}"
        names = " ".join(each.name for each in group)
        yield f"Again: make check-differential DIFFERENTIAL_FLAGS='--seed {seed} --only {names}'\n"


def counts(comparisons: Sequence[Comparison]) -> Iterator[str]:
    yield f"{len(comparisons)} requests"
    for side in ("stock", "ours"):
        answers = [getattr(comparison, side) for comparison in comparisons]
        yield (f"{side}: {sum(bool(a.outcome.job) for a in answers)} started, "
               f"{sum(bool(a.broken) for a in answers)} broke a term; "
               f"{sum(a.outcome.tasks is not None for a in answers)} steps, "
               f"{sum(bool(a.step_fault) for a in answers)} went wrong")
    for each in comparisons:
        if each.stock.outcome.errors == STUCK:
            yield f"with stock, {STUCK}: {each.name}  salloc {command_line(each.terms.request)}"
    gains = sum(each.ours.is_right and not each.stock.is_right for each in comparisons)
    yield f"{gains} right with ours only"
    known = collections.Counter(filter(None, map(explanation, comparisons)))
    for difference, count in known.most_common():
        yield f"{count} known: {difference.name}"
    yield f"{len(unexplained(comparisons))} findings"
