"""The differences from stock that are meant. doc/compatibility.md has the same list."""

import re
from dataclasses import dataclass
from typing import Callable, Optional

from .findings import Comparison


@dataclass(frozen=True)
class Known:
    name: str
    findings: str  # a pattern for the findings that it may explain
    applies: Callable[[Comparison], bool]


def _both_refuse(each: Comparison) -> bool:
    return not (each.stock.outcome.is_accepted or each.ours.outcome.is_accepted)


def _ours_keeps_every_term(each: Comparison) -> bool:
    return not each.ours.broken


def _stock_never_starts_it(each: Comparison) -> bool:
    """Not even on a cluster with no other job, or there only by breaking a term."""
    return bool(each.stock_alone and not each.stock_alone.is_right and not each.stock.is_right)


KNOWN = (
    Known("both refuse it, whatever their calls returned", "record:|only .* forecasts", _both_refuse),
    Known("stock breaks a term of the request",
          "only stock|record: .*(for stock's success|starts later)",
          lambda each: bool(each.stock.broken)),
    Known("stock misses a place where the job fits",
          "only ours|record: .* returns success", _ours_keeps_every_term),
    Known("stock accepts a job that it never starts",
          "only stock|record: .* for stock's success", _stock_never_starts_it),
    Known("both fail, and only the text of the reason differs",
          r"record: \S+ returns (failure|ESLURM_TOPO_\*) for stock's (failure|ESLURM_TOPO_\*)",
          lambda each: True),
    Known("stock charges CPUs that the request does not need", "CPUs: ours gives less",
          lambda each: each.ours.is_right),
    Known("stock takes more sockets than it needs, and GPUs for each", "gpu: ours gives less",
          lambda each: each.ours.is_right and "gpus-per-socket" in each.terms.request),
    Known("stock holds a job that it cannot lay out", r"record: job.priority differs",
          lambda each: any(call["job"]["priority"] == 0 for call in each.stock.outcome.calls)),
    Known("stock keeps the default memory beside DefMemPerGPU until its second call",
          "record: details.pn_min_memory differs",
          lambda each: each.terms.scenario.has("DefMemPerGPU") and "gpu" in str(each.terms.request)),
    Known("slurmctld itself narrows --nodelist, or replaces --mincpus",
          "both break (nodelist|mincpus)", lambda each: True),
)


def explanation(comparison: Comparison, kind: str) -> Optional[Known]:
    """Why one of the comparison's findings is meant, if it is."""
    return next((known for known in KNOWN
                 if re.match(known.findings, kind) and known.applies(comparison)), None)
