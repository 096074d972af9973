"""A short run of the differential test, and proof that its judge can object."""

import dataclasses
import itertools
import random

import pytest

from differential import locality
from differential.archive import Archive
from differential.findings import Answer, Comparison
from differential.known import explanation
from differential.levels import FACTORS, factors_of
from differential.promises import still_to_try
from differential.report import Report
from differential.requests import Generator, command_line, parse
from differential.reservations import Reservation
from differential.rounds import run_rounds
from differential.scenarios import Scenario, scenarios_of
from differential.terms import Terms
from differential.trials import Outcome
from harness.checker import View
from harness.records import parse_jobs

SEED = 1
NO_NODES = View({}, {}, {}, {}, tracks_memory=True)
BUSY_THEN_IDLE = range(75, 125)


def assert_agreement(installation, scenarios, numbers):
    report = Report(SEED)
    for scenario in scenarios:
        for played in run_rounds(scenario, numbers, installation, SEED):
            report.add_round(played)
    assert report.totals["ours right"] > report.totals["requests"] / 20
    assert not report.has_findings, "\n".join(report.findings())


@pytest.mark.ours
@pytest.mark.parametrize("name", [
    "core", "cpu", "specialized", "tree", "preempt",
    pytest.param("block", marks=pytest.mark.since("24.05"))])
def test_agrees_with_stock(installation, name):
    assert_agreement(installation, [scenarios_of(installation.release, SEED)[name]], BUSY_THEN_IDLE)


def with_every_level(release):
    """A few configurations of the covering set, which together have each level of each factor."""
    rest = [each for each in scenarios_of(release, SEED).values() if each.name.startswith("pairs-")]
    missing = {choice for each in rest for choice in each.choices.items()}
    while missing:
        best = max(rest, key=lambda each: len(missing & each.choices.items()))
        missing -= best.choices.items()
        yield best


@pytest.mark.ours
@pytest.mark.parametrize("part", range(6))
def test_agrees_with_stock_at_each_level(installation, part):
    scenarios = list(with_every_level(installation.release))[part::6]
    assert_agreement(installation, scenarios, range(25))


@pytest.mark.ours
def test_saved_round_is_judged_alike_and_spares_stock(installation, tmp_path):
    scenario = scenarios_of(installation.release, SEED)["core"]
    first, = run_rounds(scenario, range(1, 9), installation, SEED)
    archive = Archive(tmp_path / "saved", "w")
    archive.add(first)
    archive.close()
    archive = Archive(tmp_path / "saved", "r")
    assert [list(each.comparisons()) for each in archive] == [list(first.comparisons())]
    saved = [dataclasses.replace(each, output=each.output + "saved") for each in first.stock]
    marked = dataclasses.replace(archive.find("core", 0), stock=saved)
    same, = run_rounds(scenario, range(1, 9), installation, SEED, lambda *_: marked)
    other, = run_rounds(scenario, range(1, 8), installation, SEED, lambda *_: marked)
    assert same.stock == saved and not any("saved" in each.output for each in other.stock)


def is_consistent(factors, choices):
    return all(choices[other] in allowed for factor, name in choices.items()
               for other, allowed in factors[factor][name].needs.items())


def can_occur(factors, pair):
    """Tries every level of the factors that the pair's levels have a need in common with."""
    needed = sorted({other for factor, name in pair.items()
                     for other in factors[factor][name].needs} - set(pair))
    for names in itertools.product(*(factors[factor] for factor in needed)):
        chosen = pair | dict(zip(needed, names))
        if all(chosen.get(other, allowed[0]) in allowed for factor, name in chosen.items()
               for other, allowed in factors[factor][name].needs.items()):
            return True
    return False


@pytest.mark.parametrize("release", [(22, 5), (24, 11), (26, 5)])
@pytest.mark.parametrize("seed", [1, 2])
def test_every_allowed_pair_is_covered(release, seed):
    factors = factors_of(release)
    covering = [each.choices for name, each in scenarios_of(release, seed).items()
                if name.startswith("pairs-")]
    assert all(is_consistent(factors, choices) for choices in covering)
    covered = {pair for choices in covering for pair in itertools.combinations(choices.items(), 2)}
    allowed = {((one, a), (other, b)) for one, other in itertools.combinations(factors, 2)
               for a in factors[one] for b in factors[other]
               if can_occur(factors, {one: a, other: b})}
    assert covered == allowed
    assert len(covering) < 100


@pytest.mark.parametrize("choices, words", [
    ({"stepmgr": "on-request"}, "--stepmgr"), ({"limits": "group"}, "--qos=q"),
    ({"reservation": "cores"}, "--reservation=ours"), ({"licences": "on"}, "--licenses=cad"),
    ({"preemption": "cancel"}, "--partition=low"), ({"heterogeneous": "on"}, " : --"),
    ({}, "--gpus=a:2,b:1")])
def test_requests_use_what_a_level_adds(choices, words):
    generator = Generator(Scenario("", choices), (26, 5), random.Random(SEED))
    assert any(words in command_line(generator.draw()) for _ in range(1000))


def job_on_n1(number, cpus, memory=200, gres="", fields=""):
    return parse_jobs(f"JobId={number} JobState=RUNNING NodeList=n1 {fields} NumCPUs=2 "
                      "UserId=root(0) Partition=main Reservation= AllocTRES=\n"
                      f"     Nodes=n1 CPU_IDs={cpus} Mem={memory} GRES={gres}\n")[number]


def terms_of(options, choices=None, reservations=()):
    return Terms(parse(options), Scenario("core", choices or {}), reservations)


def answer(terms, cpus="0-1", memory=200, gres="", fields="", others=(), **outcome):
    """What the judge says of these CPUs on n1, which has two threads a core; or of a refusal."""
    if cpus is None:
        return Answer.judged(terms, Outcome(None, {}, {}, "busy", **outcome), NO_NODES)
    job = job_on_n1(1, cpus, memory, gres, fields)
    return Answer.judged(terms, Outcome(job, {other.id: other for other in others},
                                        {"n1": len(job.holdings["n1"].cpus)}, "", **outcome),
                         NO_NODES)


@pytest.mark.parametrize("options, wrong, right, term", [
    ("--ntasks=3", {}, {"cpus": "0-3"}, "cpus-per-task"),
    ("--ntasks=2 --threads-per-core=1", {}, {"cpus": "0-3"}, "cpus-per-task"),
    ("--ntasks=2 --ntasks-per-socket=1", {"cpus": "0-3"}, {"cpus": "0-1,8-9"}, "ntasks-per-socket"),
    ("--mem-per-cpu=300", {"memory": 300}, {"memory": 600}, "mem-per-cpu"),
    ("--gpus=2", {"gres": "gpu:a:1(IDX:0)"}, {"gres": "gpu:a:2(IDX:0-1)"}, "gres per job"),
    ("--exclusive --gres=shard:1", {}, {"gres": "gpu:a:4(IDX:0-3)"}, "gres per node"),
    ("--gres=gpu:1 --gres-flags=enforce-binding", {"gres": "gpu:a:1(IDX:2)"},
     {"gres": "gpu:a:1(IDX:1)"}, "enforce-binding"),
])
def test_judge_names_the_broken_term(options, wrong, right, term):
    assert answer(terms_of(options), **wrong).broken == [term]
    assert answer(terms_of(options), **right).broken == []


def gpus(*indices):
    return f"gpu:a:{len(indices)}(IDX:{','.join(map(str, indices))})"


def qos_with(limit):
    return next((kind, name) for kind, level in FACTORS["limits"].items()
                for name, line in level.qos.items() if line.split()[0] == limit)


@pytest.mark.parametrize("limit, wrong, right", [
    ("MaxTRESPerJob=cpu=8", {"cpus": "0-9"}, {"cpus": "0-7"}),
    ("MaxTRESPerNode=mem=5000", {"memory": 5001}, {"memory": 5000}),
    ("MinTRESPerJob=gres/gpu=2", {"gres": gpus(0)}, {"gres": gpus(0, 1)}),
    ("MaxTRESMinsPerJob=cpu=1000", {"cpus": "0-5"}, {"cpus": "0-3"}),
    ("MaxTRESPerUser=gres/gpu=3", {"gres": gpus(0, 1, 2)}, {"gres": gpus(0, 1)}),
    ("GrpTRES=gres/gpu:a=2", {"gres": gpus(0, 1)}, {"gres": gpus(0)}),
])
def test_judge_names_the_broken_limit(limit, wrong, right):
    kind, qos = qos_with(limit)
    typed = " --gpus-per-node=a:1" * ("gpu:a" in limit)
    terms = terms_of(f"--qos={qos} --time=240{typed}", {"limits": kind})
    others = [job_on_n1(2, "14-15", gres=gpus(3), fields=f"QOS={qos}")]
    assert limit.rpartition("=")[0] in answer(terms, others=others, **wrong).broken
    assert answer(terms, others=others, **right).broken == []


def reserved(name, cores, flags=(), gpus=0):
    return Reservation(name, frozenset(flags), True, {"n1": frozenset(cores)}, gpus)


INSIDE = {"fields": "Reservation=ours"}


@pytest.mark.parametrize("choices, reservations, wrong, right, term", [
    ({}, [reserved("theirs", [0])], {}, {"cpus": "2-3"}, "reserved cores"),
    ({}, [reserved("ours", [1])], INSIDE, {"cpus": "2-3", **INSIDE}, "its own reservation"),
    ({}, [reserved("ours", [5], ["FLEX"]), reserved("theirs", [0])], INSIDE,
     {"cpus": "2-3", **INSIDE}, "reserved cores"),
    ({}, [reserved("theirs", [7], gpus=3)], {"gres": gpus(0, 1)}, {"gres": gpus(0)},
     "reserved GPUs"),
    ({"cores": "restricted"}, [], {"cpus": "0-7", "gres": gpus(0)},
     {"cpus": "0-5", "gres": gpus(0)}, "RestrictedCoresPerGPU"),
    ({"max-memory": "per-cpu"}, [], {"memory": 2001}, {"memory": 2000}, "MaxMemPerCPU"),
    ({"mcs": "enforced"}, [], {"others": [job_on_n1(2, "14-15", fields="UserId=nobody(65534)")]},
     {"others": [job_on_n1(2, "14-15")]}, "MCS label"),
])
def test_judge_names_the_broken_setting(choices, reservations, wrong, right, term):
    terms = terms_of("", choices, reservations)
    assert answer(terms, **wrong).broken == [term]
    assert answer(terms, **right).broken == []


def test_judge_applies_max_memory_per_node():
    terms = terms_of("--mem=0", {"max-memory": "per-node"})
    assert answer(terms, memory=12001).broken == ["MaxMemPerNode"]
    assert answer(terms, memory=12000).broken == []


def test_task_away_from_its_gpu_is_found_only_where_the_node_had_room():
    terms = terms_of("--ntasks=2 --gpus-per-task=1")
    apart = {"cpus": "0-1,8-9", "gres": gpus(0, 1)}
    full = [job_on_n1(2, "2-7", gres=gpus(2, 3))]
    assert list(locality.missed(terms, answer(terms, **apart).outcome))
    assert not list(locality.missed(terms, answer(terms, **apart, others=full).outcome))
    assert not list(locality.missed(terms, answer(terms, "0-1,8-9", gres=gpus(0, 2)).outcome))


REFUSED = {"cpus": None, "is_accepted": False}


def preempting(*victims):
    return {"cpus": None, "victims": victims}


@pytest.mark.parametrize("stock, ours, kinds", [
    ({}, {}, []),
    ({}, REFUSED, ["only stock starts it"]),
    ({"cpus": "0"}, REFUSED, ["only stock accepts it"]),
    (REFUSED, {}, ["only ours accepts it"]),
    ({}, {"has_forecast": False}, ["only stock forecasts its start"]),
    ({}, {"cpus": "0"}, ["ours breaks cpus-per-task"]),
    ({"cpus": "0"}, {"cpus": "0"}, ["both break cpus-per-task"]),
    ({}, {"memory": 400}, ["memory: ours gives more"]),
    ({"gres": gpus(0, 1)}, {"gres": gpus(0)}, ["gpu: ours gives less"]),
    ({"fields": "AllocTRES=billing=2"}, {"fields": "AllocTRES=billing=4"}, ["AllocTRES differs"]),
    (preempting("a"), preempting("b"), []),
    (preempting("a"), preempting("b", "c"), ["ours preempts more jobs"]),
    ({}, preempting("a"), ["ours preempts more jobs"]),
    (preempting("a"), REFUSED, ["only stock preempts for it"]),
    (REFUSED, preempting("a"), ["only ours preempts for it"]),
    ({"gres": gpus(0)}, {"gres": gpus(2)}, ["locality: ours has more GPUs away from their cores"]),
    ({"gres": gpus(2)}, {"gres": gpus(0)}, []),
    ({"cpus": "0"}, {"cpus": None}, ["ours accepts it, and it pends on an idle cluster"]),
])
def test_findings(stock, ours, kinds):
    terms = terms_of("--ntasks=2")
    comparison = Comparison("core:0", terms, "", answer(terms, **stock), answer(terms, **ours))
    assert [finding.kind for finding in comparison.findings] == kinds


@pytest.mark.parametrize("retried, is_explained", [
    (None, False), ({}, False), ({"cpus": None}, True), ({"cpus": "0"}, True)])
def test_stocks_victims_are_a_finding_unless_it_then_fails_the_job(retried, is_explained):
    terms = terms_of("--ntasks=2")
    retries = {} if retried is None else {frozenset("a"): answer(terms, **retried)}
    each = Comparison("core:0", terms, "busy", answer(terms, **preempting("a")),
                      answer(terms, **preempting("b", "c")), {"a": 1, "b": 1, "c": 1}, retries)
    finding, = each.findings
    assert still_to_try(each, finding) == (None if retries else frozenset("a"))
    assert bool(explanation(each, finding)) == is_explained
