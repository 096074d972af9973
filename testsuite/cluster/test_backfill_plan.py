"""Where and when backfill plans the jobs that wait."""

import random
import re

import pytest

from harness import ClusterSpec, Nodes
from harness.cluster import parse_time
from probing import before

pytestmark = pytest.mark.ours

THREE = ClusterSpec([Nodes("n[1-3]", 1, 4)])


def plans(cluster, running, *jobs):
    """Each job's nodes, and its start in minutes after that of the running job."""
    cluster.wait_for_backfill()
    began = parse_time(running["StartTime"])
    return [(job["SchedNodeList"], (parse_time(job["StartTime"]) - began).total_seconds() / 60)
            for job in map(cluster.job, jobs)]


def at(minutes):
    """Backfill rounds to whole minutes."""
    return pytest.approx(minutes, abs=1.5)


def test_wide_job_leaves_the_node_that_comes_free_first(shared_cluster):
    cluster = shared_cluster(THREE)
    running = cluster.start("-w n1 --exclusive -t10")
    cluster.start("-w n[2-3] --exclusive -t60")
    queue = [cluster.submit(f"--exclusive {job}") for job in ("-N2 -t60", "-N1 -t200")]
    assert plans(cluster, running, *queue) == [("n[2-3]", at(60)), ("n1", at(10))]


def test_wide_job_follows_the_job_that_is_planned_before_it(shared_cluster):
    cluster = shared_cluster(THREE)
    running = cluster.start("-N3 --exclusive -t10")
    first, *rest = [cluster.submit(f"--exclusive {job}")
                    for job in ("-w n[2-3] -t50", "-N2 -t60", "-N1 -t200")]
    assert plans(cluster, running, *rest) == [("n[2-3]", at(60)), ("n1", at(10))]

    # Nothing of an earlier cycle's plan may hold a job back.
    cluster.scontrol(f"update JobId={first} TimeLimit=20")
    assert plans(cluster, running, *rest) == [("n[2-3]", at(30)), ("n1", at(10))]
    cluster.cancel(first)
    assert [start for _, start in plans(cluster, running, *rest)] == [at(10), at(10)]


def test_job_that_is_put_off_gets_the_switch_that_is_free_by_then(make_cluster):
    switches = {"left": "Nodes=n[1-2]", "right": "Nodes=n[3-4]", "spine": "Switches=left,right"}
    cluster = make_cluster(ClusterSpec([Nodes("n[1-4]", 1, 4)], switches=switches))
    running = cluster.start("-w n[2-3] --exclusive -t10")
    cluster.start("-w n1 --exclusive -t30")
    cluster.start("-w n4 --exclusive -t600")
    cluster.submit("-w n[2-3] --exclusive -t50")
    job = cluster.submit("-N2 --exclusive -t60")
    assert plans(cluster, running, job) == [("n[1-2]", at(60))]


ODD_JOBS = ["", "", "", "-p main,short", "-p short,main", "--time-min=25", "--array=1-3",
            "-C '[red|blue]'", "-C '[red*1&blue*1]'", "--prefer=red", "--reservation=later"]


def random_job(rng):
    return f"-N{rng.randint(2, 4)} --exclusive -t{rng.randint(30, 150)} {rng.choice(ODD_JOBS)}"


def inferred_starts(log):
    """Each start that the plugin inferred, and the one that backfill says it was trying."""
    tried = 0
    for line in log.splitlines():
        if trial := re.search(r"Test JobId=\S+ at (\S+) on", line):
            tried = 0 if trial[1] == "NOW" else parse_time(trial[1]).timestamp()
        elif inferred := re.search(r"tried by backfill no sooner than (\d+)", line):
            yield int(inferred[1]), tried


@before("24.11")
@pytest.mark.parametrize("scheduler", [[], ["bf_resolution=900"],
                                       ["bf_job_part_count_reserve=25"]], ids=str)
def test_inferred_start_is_never_later_than_backfills_own(make_cluster, scheduler):
    cluster = make_cluster(ClusterSpec(
        [Nodes("n[1-4]", 1, 1, extra="Features=red"), Nodes("n[5-8]", 1, 1, extra="Features=blue")],
        {"main": "Nodes=ALL Default=YES", "short": "Nodes=n[3-8] MaxTime=150"},
        settings={"DebugFlags": "BackfillMap,SelectType"},
        scheduler=["bf_window=10000", *scheduler]))
    rng = random.Random(1)
    for node in range(1, 9):
        cluster.start(f"-w n{node} -t{rng.randint(10, 100)}")
    cluster.scontrol("create reservation ReservationName=later StartTime=now+30hours "
                     "Duration=600 Users=root Nodes=n[1-4] Flags=MAGNETIC")
    for _ in range(40):
        cluster.submit(random_job(rng))
    cluster.wait_for_backfill()
    starts = list(inferred_starts(cluster.log()))
    assert len(starts) >= 10
    assert [(inferred, tried) for inferred, tried in starts if inferred > tried] == []
