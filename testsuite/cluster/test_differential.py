"""A short run of the differential test, and proof that its judge can object."""

import pytest

from differential import report
from differential.findings import Answer, Comparison
from differential.requests import parse
from differential.rounds import compare
from differential.scenarios import SCENARIOS
from differential.terms import Terms
from differential.trials import Outcome
from harness.checker import View
from harness.records import parse_jobs

SEED = 1
NO_NODES = View({}, {}, {}, {}, tracks_memory=True)


@pytest.mark.ours
@pytest.mark.parametrize("scenario", [
    "core", "cpu", "specialized", "tree", pytest.param("block", marks=pytest.mark.since("24.05"))])
def test_agrees_with_stock(installation, scenario):
    busy_then_idle = range(35, 65)
    comparisons = list(compare(SCENARIOS[scenario], busy_then_idle, installation, SEED))
    assert not report.unexplained(comparisons), "\n".join(report.findings(comparisons, SEED))
    assert sum(each.ours.is_right for each in comparisons) > len(busy_then_idle) / 3


def answer(options, cpus="0-1", memory=200, gres="", pends_for=None):
    """What the judge says of these CPUs on n1, which has two threads a core; or of a refusal."""
    terms = Terms(parse(options), SCENARIOS["core"])
    if cpus is None:
        return Answer.judged(terms, Outcome(None, {}, {}, "busy", None, pends_for), NO_NODES)
    job = parse_jobs("JobId=1 JobState=COMPLETED NodeList=n1 NumCPUs=2\n"
                     f"     Nodes=n1 CPU_IDs={cpus} Mem={memory} GRES={gres}\n")[1]
    outcome = Outcome(job, {}, {"n1": len(job.holdings["n1"].cpus)}, "", None, None)
    return Answer.judged(terms, outcome, NO_NODES)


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
    assert answer(options, **wrong).broken == [term]
    assert answer(options, **right).broken == []


@pytest.mark.parametrize("stock, ours, finding", [
    ({}, {}, None),
    ({}, {"cpus": None}, "only stock starts it"),
    ({"cpus": "0"}, {"cpus": None}, None),
    ({}, {"cpus": "0"}, "ours breaks cpus-per-task"),
    ({}, {"memory": 400}, "memory: ours gives more"),
    ({"cpus": None}, {"cpus": None, "pends_for": "Resources"},
     "ours accepts it, and it pends on an idle cluster"),
])
def test_findings(stock, ours, finding):
    terms = Terms(parse("--ntasks=2"), SCENARIOS["core"])
    sides = answer("--ntasks=2", **stock), answer("--ntasks=2", **ours)
    assert Comparison("core:0", terms, "", *sides).finding == finding
