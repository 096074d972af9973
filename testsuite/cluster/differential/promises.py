"""What stock foresees for a job, and whether it comes true once the jobs in the way have gone."""

import re
from typing import Optional

from .findings import Answer, Comparison
from .oracle import Finding, hours_ahead

Gone = frozenset[str]  # the names of jobs

_OF_VICTIMS = re.compile("only stock preempts|ours preempts more|record: run-now names more")
_OF_FORECAST = re.compile("record: will-run (starts later|names more victims)")
_OF_ADMISSION = re.compile("only stock (accepts|forecasts)|record: .* for stock's success")


def _in_the_way(each: Comparison, finding: Finding) -> Optional[Gone]:
    """The jobs without which stock says that it would start the job."""
    if _OF_VICTIMS.match(finding.kind):
        return frozenset(each.stock.outcome.victims)
    if _OF_FORECAST.match(finding.kind) and finding.stock_call:
        hours = hours_ahead(finding.stock_call)
        ended = (name for name, limit in each.limits.items() if limit <= hours)
        # A suspended job keeps its memory and GRES, so stock is left to suspend it.
        victims = () if each.terms.scenario.has("SUSPEND") else finding.stock_call.victims
        return frozenset([*ended, *victims])
    return frozenset(each.limits) if _OF_ADMISSION.match(finding.kind) else None


def _follow(each: Comparison, gone: Gone) -> tuple[Gone, Optional[Answer]]:
    """Stock may name further victims each time that it is asked."""
    answer = each.retries.get(gone) if gone else each.stock
    if answer and not gone.issuperset(answer.outcome.victims):
        return _follow(each, gone.union(answer.outcome.victims))
    return gone, answer


def still_to_try(each: Comparison, finding: Finding) -> Optional[Gone]:
    """The jobs that must go before stock is asked again, if its answer then is not yet known."""
    first = _in_the_way(each, finding)
    if first is None:
        return None
    gone, answer = _follow(each, first)
    return None if answer else gone


def is_broken(each: Comparison, finding: Finding) -> bool:
    """Stock does not start the job then, or breaks a term, or needs more victims than it named."""
    first = _in_the_way(each, finding)
    if first is None:
        return False
    gone, answer = _follow(each, first)
    if not (answer and answer.is_right and answer.outcome.job):
        return answer is not None
    # A magnetic reservation can start the job on nodes that the forecast was not about.
    offered = finding.stock_call["offered"] if finding.stock_call else answer.outcome.job.nodes
    is_about_victims = "victims" in finding.kind or "preempts more" in finding.kind
    return not set(answer.outcome.job.nodes) <= set(offered) or is_about_victims and gone != first
