"""Compares the two sides' answers to one request."""

from dataclasses import dataclass
from typing import Optional

from harness.checker import View

from .judge import broken_terms, step_fault
from .terms import Terms
from .trials import STUCK, Outcome


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    broken: list[str]
    step_fault: str

    @staticmethod
    def judged(terms: Terms, outcome: Outcome, view: View) -> "Answer":
        return Answer(outcome, broken_terms(terms, outcome, view) if outcome.job else [],
                      step_fault(terms, outcome))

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

    @property
    def finding(self) -> Optional[str]:
        stock, ours = self.stock.outcome, self.ours.outcome
        if ours.errors == STUCK:
            return f"with ours, {STUCK}"
        if self.ours.broken:
            return "ours breaks " + ", ".join(self.ours.broken)
        if self.ours.step_fault and not self.stock.step_fault:
            return f"with ours, {self.ours.step_fault}"
        if self.stock.is_right and not ours.job:
            return "only stock starts it"
        if ours.pends_for:
            return "ours accepts it, and it pends on an idle cluster"
        if self.stock.is_right and stock.job and ours.job and stock.job.nodes == ours.job.nodes:
            totals = {"CPUs": (int(stock.job["NumCPUs"]), int(ours.job["NumCPUs"])),
                      "memory": (stock.memory, ours.memory)}
            for name, (theirs, mine) in totals.items():
                if theirs != mine:
                    return f"{name}: ours gives {'more' if mine > theirs else 'less'}"
        return None
