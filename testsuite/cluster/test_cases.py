"""Runs a directory of JSON placement cases; cases/README.md describes them."""

import json
from pathlib import Path

import pytest

from harness import ClusterSpec, Gpus, Nodes, Refused
from harness.expectations import within
from harness.waiting import PATIENCE, poll
from probing import assert_holds

TIME_TO_STAY_PENDING = 8


def pytest_generate_tests(metafunc):
    directory = Path(metafunc.config.getoption("--cases"))
    cases = {path.stem: json.loads(path.read_text()) for path in sorted(directory.glob("*.json"))}
    if not cases:
        raise pytest.UsageError(f"{directory} has no JSON files")
    metafunc.parametrize("case", [
        pytest.param(case, id=name, marks=[pytest.mark.quality] * (case["kind"] == "quality"))
        for name, case in cases.items()])


def spec_of(case):
    nodes = [Nodes(**{**group, "names": ",".join(group["names"]),
                      "gpus": [Gpus(**gpus) for gpus in group.get("gpus", [])]})
             for group in case["nodes"]]
    layout = {key: case[key] for key in ("partitions", "switches") if key in case}
    settings = {"GresTypes": "gpu,mps,shard", **case.get("config", {})}
    return ClusterSpec(nodes, settings=settings, **layout)


def test_case(make_cluster, case):
    expected = dict(case["expect"])
    states = expected.pop("state", ["RUNNING"])
    preempted = expected.pop("preempted", 0)
    cluster = make_cluster(spec_of(case))
    earlier = [cluster.start(options) for options in case.get("before", [])]

    try:
        probe = cluster.submit(case["probe"])
    except Refused as refusal:
        assert "REJECTED" in states, refusal
        return
    poll(lambda: cluster.job(probe).state != "PENDING",
         TIME_TO_STAY_PENDING if "PENDING" in states else PATIENCE / 2)

    job = cluster.job(probe)
    assert job.state in states, job["Reason"]
    if job.is_running:
        assert_holds(cluster, job, **expected)
    assert within(sum(not cluster.job(other).is_running for other in earlier), preempted)
