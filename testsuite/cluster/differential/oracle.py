"""Compares what stock and our plugin leave in a job's record, call by call."""

import collections
from typing import Any, Iterator, NamedTuple, Optional, Sequence

from .calls import Call
from .fields import RULES, Rule, When

_HOUR = 3600  # time limits are whole hours, so this hides when each side happened to be asked


class Finding(NamedTuple):
    kind: str  # findings are grouped by it
    detail: str = ""
    stock_call: Optional[Call] = None  # for a finding in the record


def paired(stock: Sequence[Call], ours: Sequence[Call]) -> Iterator[tuple[Call, Call]]:
    """The calls in which slurmctld asked both sides the same."""
    waiting = collections.defaultdict(list)
    for call in stock:
        if call["mode"] != "end":
            waiting[call.question].append(call)
    for call in ours:
        if call["mode"] != "end" and waiting[call.question]:
            yield waiting[call.question].pop(0), call


def hours_ahead(call: Call) -> int:
    return round(int(call["job"]["start_time"]) / _HOUR)


def differences(stock: Call, ours: Call) -> Iterator[Finding]:
    return (finding._replace(stock_call=stock) for finding in _differences(stock, ours))


def _differences(stock: Call, ours: Call) -> Iterator[Finding]:
    mode = ours["mode"]
    if stock["result"] != ours["result"]:
        yield Finding(f"record: {mode} returns {ours['result']} for stock's {stock['result']}",
                      f"offered {','.join(ours['offered'])} at {ours.phase}")
    if stock.succeeded != ours.succeeded:
        return
    if ours.succeeded:
        yield from _worse_plan(stock, ours)
    # A run-now call that names victims allocates nothing, so it is unlike one that names none.
    if mode != "run-now" or bool(stock.victims) == bool(ours.victims):
        yield from _field_differences(stock, ours)


def _field_differences(stock: Call, ours: Call) -> Iterator[Finding]:
    mode = ours["mode"]
    likeness = _likeness(stock, ours)
    theirs = {(name, gres): value for name, gres, value in stock.fields()}
    for name, gres, value in ours.fields():
        if (name, gres) in theirs:
            fault = _fault(RULES[name], likeness, gres, (theirs[name, gres], stock), (value, ours))
            if fault:
                yield Finding(f"record: {name} {fault} after {mode}",
                              f"{gres} stock {theirs[name, gres]}, ours {value}; nodes "
                              f"{','.join(stock['nodes'])} and {','.join(ours['nodes'])}".lstrip())


def _likeness(stock: Call, ours: Call) -> When:
    if not ours.succeeded:
        return When.ALWAYS
    if stock["nodes"] != ours["nodes"]:
        return When.BOTH_SUCCEED
    same = ours["mode"] == "run-now" and _amounts(stock) == _amounts(ours)
    return When.SAME_AMOUNTS if same else When.SAME_NODES


def _amounts(call: Call) -> object:
    return (call.record.get("job_resrcs", {}).get("cpus"),
            {name: fields["gres_cnt_node_select"] for name, fields in call["gres"].items()})


def _fault(rule: Rule, likeness: When, gres: str, stock: tuple[Any, Call],
           ours: tuple[Any, Call]) -> str:
    theirs, mine = stock[0], ours[0]
    if rule.exempt or likeness < min(rule.equal, When.BOTH_SUCCEED):
        return ""
    if not rule.is_read(ours[1]):
        return ""
    if (theirs is None) != (mine is None) and likeness >= min(rule.equal, rule.null_alike):
        return "is null" if mine is None else "is not null"
    if likeness >= When.BOTH_SUCCEED and rule.holds(*stock, gres) and not rule.holds(*ours, gres):
        return "does not fit the selection"
    if None in (mine, theirs) or likeness < rule.equal:
        return ""
    if rule.may_be_less:
        if not rule.holds(*stock, gres):
            return ""
        return "is greater" if mine > theirs else ""
    return "differs" if rule.view(theirs) != rule.view(mine) else ""


def _worse_plan(stock: Call, ours: Call) -> Iterator[Finding]:
    mode = ours["mode"]
    if len(ours.victims) > len(stock.victims):
        yield Finding(f"record: {mode} names more victims",
                      f"stock {stock.victims}, ours {ours.victims}")
    theirs, mine = hours_ahead(stock), hours_ahead(ours)
    if mode == "will-run" and mine > theirs:
        yield Finding("record: will-run starts later", f"stock in {theirs} h, ours in {mine} h")
