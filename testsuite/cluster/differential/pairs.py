"""Builds a small set of configurations in which every allowed pair of levels occurs."""

import itertools
import random
from typing import Iterable, Mapping

from .levels import Level

Factors = Mapping[str, Mapping[str, Level]]
Choice = tuple[str, str]  # a factor, and one of its levels
Pair = frozenset[Choice]


def pairs_in(choices: Iterable[Choice]) -> set[Pair]:
    return {frozenset(pair) for pair in itertools.combinations(choices, 2)}


def _agree(factors: Factors, one: Choice, other: Choice) -> bool:
    return all(level in factors[factor][name].needs.get(other_factor, [level])
               for (factor, name), (other_factor, level) in ((one, other), (other, one)))


def _open_levels(factors: Factors, chosen: Mapping[str, str], factor: str) -> list[str]:
    return [name for name in factors[factor]
            if all(_agree(factors, (factor, name), choice) for choice in chosen.items())]


def is_allowed(factors: Factors, chosen: Mapping[str, str]) -> bool:
    """Whether these levels agree, and leave each of the other factors a level."""
    needed = {other for factor, name in chosen.items() for other in factors[factor][name].needs}
    return (all(_agree(factors, *pair) for pair in itertools.combinations(chosen.items(), 2))
            and all(_open_levels(factors, chosen, factor) for factor in needed - set(chosen)))


def covering_set(factors: Factors, rng: random.Random) -> list[dict[str, str]]:
    choices = [(factor, name) for factor in factors for name in factors[factor]]
    wanted = [pair for pair in itertools.combinations(choices, 2)
              if pair[0][0] != pair[1][0] and is_allowed(factors, dict(pair))]
    rng.shuffle(wanted)
    # The pairs of the two largest factors decide the size of the set, so they go first.
    wanted.sort(key=lambda pair: -len(factors[pair[0][0]]) * len(factors[pair[1][0]]))
    missing = {frozenset(pair) for pair in wanted}
    configurations = []
    for pair in wanted:
        if frozenset(pair) in missing:
            configurations.append(_complete(factors, dict(pair), missing, rng))
            missing -= pairs_in(configurations[-1].items())
    return configurations


def _complete(factors: Factors, chosen: dict[str, str], missing: set[Pair],
              rng: random.Random) -> dict[str, str]:
    """Gives each other factor the level that covers most, and of those one that runs quickly."""
    for factor in rng.sample(list(factors), len(factors)):
        if factor in chosen:
            continue
        ranked = sorted(((-sum(frozenset([(factor, name), choice]) in missing
                               for choice in chosen.items()),
                          factors[factor][name].is_slow, rng.random(), name)
                         for name in _open_levels(factors, chosen, factor)))
        chosen[factor] = next(name for *_, name in ranked
                              if is_allowed(factors, {**chosen, factor: name}))
    return {factor: chosen[factor] for factor in factors}
