"""The differences from stock that are meant, each with what Slurm's manual says."""

from dataclasses import dataclass
from typing import Callable, Optional

from .findings import Comparison


@dataclass(frozen=True)
class Known:
    name: str
    manual: str  # paraphrased
    findings: tuple[str, ...]  # how the findings that it may explain begin
    applies: Callable[[Comparison], bool]


KNOWN: tuple[Known, ...] = (
)


def explanation(comparison: Comparison) -> Optional[Known]:
    finding = comparison.finding or ""
    return next((known for known in KNOWN
                 if finding.startswith(known.findings) and known.applies(comparison)), None)
