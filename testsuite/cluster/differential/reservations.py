"""The reservations of a scenario: one for the requests' own user, and one for another user."""

import re
from dataclasses import dataclass
from typing import Iterator, Mapping

from harness.hostlist import expand_names, expand_numbers
from harness.records import parse_fields

from .levels import FACTORS
from .scenarios import Scenario

# What the requests' user, and what the other user, reserves. The third overlaps the first.
_CONTENTS = {
    "nodes": ("Nodes=n[2-3]", "Nodes=n7", "Nodes=n[3,7]"),
    "cores": ("Nodes=n7 CoreCnt=6", "Nodes=n4 CoreCnt=3", "Nodes=n7 CoreCnt=2"),
    "gres": ("Nodes=n2 TRES=gres/gpu:a=2,cpu=4", "Nodes=n1 TRES=gres/gpu=1,cpu=2", ""),
    "licences": ("Nodes=n[2-3] Licenses=cad:2", "Licenses=cad:2 Flags=LICENSE_ONLY", ""),
}
# A reservation that replaces its nodes has no others to take from this partition, so it is the
# same for each request.
_FROM_POOL = {"replace": "NodeCnt=2", "replace-down": "NodeCnt=2", "part-nodes": "Nodes=ALL"}


@dataclass(frozen=True)
class Reservation:
    name: str
    flags: frozenset[str]
    is_active: bool
    cores: Mapping[str, frozenset[int]]  # by node
    gpus: int


def reservation_commands(scenario: Scenario) -> Iterator[str]:
    """The arguments of scontrol that make the reservations."""
    kind, flag = scenario.level("reservation"), scenario.level("reservation-flag")
    if kind == "none":
        return
    ours, theirs, overlapping = _CONTENTS[kind]
    flags = FACTORS["reservation-flag"][flag].reservation
    # A partition's limits would also bound what can be reserved, and this one has none.
    create = "create reservation Duration=1200 Partition=plain ReservationName="
    if flag == "time-float":
        # Nobody can use a floating reservation, so it is the other user's.
        yield f"{create}theirs Users=daemon StartTime=now+150minutes {theirs} {flags}"
        flags = ""
    else:
        theirs = overlapping if flag in ("overlap", "maint") else theirs
        yield f"{create}theirs Users=daemon StartTime=now {theirs}"
    if flag in _FROM_POOL:
        create = create.replace("plain", "pool")
    yield f"{create}ours Users=root StartTime=now {_FROM_POOL.get(flag, ours)} {flags}"


def parse_reservations(text: str, scenario: Scenario) -> list[Reservation]:
    """Reads `scontrol show reservation`."""
    return [_parse(record, scenario)
            for record in re.split(r"^(?=ReservationName=)", text, flags=re.MULTILINE)[1:]]


def _parse(record: str, scenario: Scenario) -> Reservation:
    fields = parse_fields(record)
    cores = {node: frozenset(expand_numbers(numbers.replace("(null)", "")))
             for node, numbers in re.findall(r"NodeName=(\S+) CoreIDs=(\S+)", record)}
    for node in expand_names(fields["Nodes"].replace("(null)", "")):
        shape = scenario.spec.group_of(node)
        cores.setdefault(node, frozenset(range(shape.sockets * shape.cores)))
    gpus = re.findall(r"gres/gpu[:\w]*=(\d+)", fields.get("TRES", ""))
    return Reservation(fields["ReservationName"], frozenset(fields["Flags"].split(",")),
                       fields["State"] == "ACTIVE", cores, max(map(int, gpus), default=0))
