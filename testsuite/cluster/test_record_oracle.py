"""The record oracle: our plugin leaves a job's record as stock does, and the oracle can object."""

import copy
import re
from pathlib import Path

import pytest

from differential import oracle
from differential.arena import Arena
from differential.calls import Call
from differential.fields import RULES
from differential.requests import parse
from differential.rounds import play
from differential.scenarios import Scenario
from differential.trials import Trial

# Low jobs hold half of n1 and n2. One request fits beside them, and the other needs them gone.
LOW_JOBS = [(f"-p low -w {node} -n8 --gres=gpu:2 --time=60", None) for node in ("n1", "n2")]
FITS = "--nodes=2 --nodelist=n1,n2 --ntasks-per-node=2 --gres=gpu:2"
PREEMPTS = "--nodes=2 --nodelist=n1,n2 --ntasks-per-node=2 --gres=gpu:3"
# No count of nodes is given, so slurmctld cannot work out the total of GPUs itself.
SPREADS = "--ntasks=20 --exclude=n[3-8] --gres=gpu:2"

pytestmark = pytest.mark.ours


@pytest.fixture(scope="module")
def answers(installation):
    """The calls of stock and of ours, for each request."""
    scenario = Scenario("oracle", {"preemption": "cancel"}, installation.release)
    requests = [FITS, PREEMPTS, SPREADS]
    with Arena(scenario, installation) as arena:
        arena.occupy(LOW_JOBS)
        played = play(arena, 0, dict(enumerate(Trial(parse(each)) for each in requests)),
                      installation.select)
    return {request: (each.stock.outcome.calls, each.ours.outcome.calls)
            for request, each in zip(requests, played.comparisons())}


def kinds(stock, ours):
    return {finding.kind for pair in oracle.paired(stock, ours)
            for finding in oracle.differences(*pair)}


def test_each_mode_is_recorded_on_both_sides(answers):
    for request, sides in answers.items():
        succeeded = [ours for stock, ours in oracle.paired(*sides)
                     if stock.succeeded and ours.succeeded]
        assert {call["mode"] for call in succeeded} == {"test-only", "will-run", "run-now"}
        assert any(call.victims for call in succeeded
                   if call["mode"] == "run-now") == (request != FITS)


@pytest.mark.parametrize("field", ["tasks_per_node", "total_gres", "node_bitmap_preempt"])
def test_field_that_slurmctld_reads_back_is_left_as_by_stock(answers, field):
    assert not {kind for sides in answers.values() for kind in kinds(*sides) if field in kind}


def test_each_recorded_field_has_a_rule():
    source = (Path(__file__).parent / "preload/recorder.c").read_text()
    recorded = set()
    for part, function in [("job", "write_job"), ("details", "write_details"),
                           ("job_resrcs", "write_resources"), ("gres", "write_selection"),
                           ("gres", "write_gres_request")]:
        body = re.search(rf"^static \w+ {function}\(.*?^}}", source, re.DOTALL | re.MULTILINE)[0]
        names = re.findall(r'\b[A-Z]{4,}\([\w>-]+, (\w+)|(?:number|text|pointer)\("(\w+)', body)
        recorded |= {f"{part}.{macro or plain}" for macro, plain in names}
    assert recorded == set(RULES)


def without_tasks_per_node(record):
    record["job_resrcs"]["tasks_per_node"] = None


def with_total_gres_of_one_node(record):
    record["gres"]["gpu"]["total_gres"] = 2


def with_stale_total_gres_on_other_nodes(record):
    with_total_gres_of_one_node(record)
    record["nodes"] = ["n3", "n4"]


def without_node_bitmap_preempt(record):
    record["job"]["node_bitmap_preempt"] = None


def with_a_plain_failure(record):
    record.update(rc=-1, result="failure")


def with_another_victim(record):
    record["victims"]["0"] = "another"


def with_a_later_start(record):
    record["job"]["start_time"] += 3600


@pytest.mark.parametrize("mode, spoil, kind", [
    ("run-now", without_tasks_per_node, "job_resrcs.tasks_per_node is null after run-now"),
    ("run-now", with_total_gres_of_one_node,
     "gres.total_gres does not fit the selection after run-now"),
    ("will-run", with_total_gres_of_one_node,
     "gres.total_gres does not fit the selection after will-run"),
    ("will-run", with_stale_total_gres_on_other_nodes,
     "gres.total_gres does not fit the selection after will-run"),
    pytest.param("will-run", without_node_bitmap_preempt,
                 "job.node_bitmap_preempt is null after will-run",
                 marks=pytest.mark.since("24.11")),
    ("test-only", with_a_plain_failure, "test-only returns failure for stock's success"),
    ("run-now", with_another_victim, "run-now names more victims"),
    ("will-run", with_a_later_start, "will-run starts later"),
])
def test_oracle_objects_to_a_spoiled_copy_of_stocks_record(answers, mode, spoil, kind):
    request = FITS if spoil is without_tasks_per_node else SPREADS
    stock = [call for call in answers[request][0] if call["mode"] == mode and call.succeeded]
    records = copy.deepcopy([call.record for call in stock])
    assert not kinds(stock, list(map(Call, records)))
    for record in records:
        spoil(record)
    assert f"record: {kind}" in kinds(stock, list(map(Call, records)))
