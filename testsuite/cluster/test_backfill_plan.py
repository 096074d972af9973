"""Where and when backfill plans the jobs that wait."""

import contextlib
import random
import re

import pytest

from harness import ClusterSpec, Nodes, Refused
from harness.cluster import parse_time
from probing import before

pytestmark = pytest.mark.ours

THREE = ClusterSpec([Nodes("n[1-3]", 1, 4)])
LOGGED = {"DebugFlags": "BackfillMap,SelectType"}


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


def inferred_starts(log):
    """Each start that the plugin inferred, and the one that backfill says it was trying."""
    tried = 0
    for line in log.splitlines():
        if trial := re.search(r"Test JobId=\S+ at (\S+) on", line):
            tried = 0 if trial[1] == "NOW" else parse_time(trial[1]).timestamp()
        elif inferred := re.search(r"tried by backfill no sooner than (\d+)", line):
            yield int(inferred[1]), tried


def late_inferences(cluster):
    return [(inferred, tried) for inferred, tried in inferred_starts(cluster.log())
            if inferred > tried]


def test_job_that_failed_a_try_is_still_planned_for_its_least_time(make_cluster):
    cluster = make_cluster(ClusterSpec([Nodes("n[1-2]", 1, 4), Nodes("n3", 1, 1)], settings=LOGGED))
    running = cluster.start("-w n[1-2] --exclusive -t10")
    cluster.submit("-w n[1-2] --exclusive -t50")
    cluster.submit("-N1 -n4 -t600 --time-min=30")
    job = cluster.submit("-w n[1-2] --exclusive -t60")
    assert plans(cluster, running, job) == [("n[1-2]", at(90))]
    assert late_inferences(cluster) == []


@before("24.11")
def test_job_planned_past_the_window_holds_nobody_back(make_cluster):
    # Backfill rounds the end of its window down, and keeps nothing for a job planned after that.
    cluster = make_cluster(ClusterSpec([Nodes("n[1-2]", 1, 4)], settings=LOGGED,
                                       scheduler=["bf_window=120", "bf_resolution=3600"]))
    running = cluster.start("-w n1 --exclusive -t120")
    cluster.start("-w n2 --exclusive -t10")
    cluster.submit("-w n1 --exclusive -t100")
    job = cluster.submit("-N1 --exclusive -t200")
    assert plans(cluster, running, job) == [("n2", at(10))]
    assert late_inferences(cluster) == []


@before("24.11")
def test_plan_in_a_second_partition_does_not_lengthen_the_first(make_cluster):
    cluster = make_cluster(ClusterSpec(
        [Nodes("n[1-2]", 1, 4)],
        {"main": "Nodes=ALL Default=YES", "short": "Nodes=ALL MaxTime=20 PriorityTier=2",
         "long": "Nodes=ALL MaxTime=300"}, settings=LOGGED))
    running = cluster.start("-w n1 --exclusive -t10")
    cluster.start("-w n2 --exclusive -t60")
    cluster.submit("-w n[1-2] --exclusive -t20")
    cluster.submit("-w n1 --exclusive -p short,long")
    job = cluster.submit("-w n1 --exclusive -t15")
    assert plans(cluster, running, job) == [("n1", at(30))]
    assert late_inferences(cluster) == []


@before("24.11")
def test_try_in_a_magnetic_reservation_holds_nobody_back(make_cluster):
    cluster = make_cluster(ClusterSpec([Nodes("n[1-2]", 1, 4)], settings=LOGGED))
    cluster.start("-w n2 --exclusive -t600")
    cluster.scontrol("create reservation ReservationName=drawing StartTime=now Duration=300 "
                     "Users=root Nodes=n1 Flags=MAGNETIC")
    running = cluster.start("--reservation=drawing --exclusive -t10")
    cluster.submit("-N1 --exclusive -t100")
    job = cluster.submit("-N1 --exclusive -t100 --reservation=drawing")
    assert plans(cluster, running, job) == [("n1", at(10))]
    assert late_inferences(cluster) == []


@before("24.11")
def test_job_whose_qos_reserves_nothing_is_tried_for_one_minute(make_cluster):
    cluster = make_cluster(ClusterSpec(
        [Nodes("n[1-2]", 1, 4), Nodes("n3", 1, 1)], accounting=True,
        settings={**LOGGED, "PreemptType": "preempt/qos", "PreemptMode": "CANCEL"}))
    cluster.add_qos("scavenger", "Flags=NoReserve")
    # The next job follows within the minute, so the first try fails and the limit is put back.
    running = cluster.start("-w n[1-2] --exclusive -t1")
    cluster.start("-w n3 --exclusive -t70")
    cluster.submit("-w n[1-2] --exclusive -t50")
    wide = cluster.submit("-N3 --exclusive -t50")
    job = cluster.submit("-N1 -n4 -t600 --qos=scavenger")
    assert plans(cluster, running, wide) == [("n[1-3]", at(70))]
    assert f"JobId={job} is tried by backfill" in cluster.log()
    assert late_inferences(cluster) == []


ODD_TERMS = ["-p main,short", "--time-min=25", "--array=1-3", "--ntasks-per-node=2",
             "--deadline=now+2days", "--begin=now+1hour", "--reservation=later"]
FEATURES = ["", "", "", "", "-C '[red|blue]'", "-C '[red*1&blue*1]'", "--prefer=red"]


def random_job(rng):
    size = f"-N{rng.randint(2, 4)} --exclusive -t{rng.randint(30, 150)}"
    if rng.random() < 0.05:
        return f"{size} : -N1 --exclusive"
    return " ".join([size, rng.choice(FEATURES), *rng.sample(ODD_TERMS, rng.choice([0, 0, 1, 2]))])


@before("24.11")
@pytest.mark.parametrize("scheduler", [
    "bf_window=10000", "bf_window=10000,bf_resolution=900", "bf_window=600,bf_resolution=1800",
    "bf_job_part_count_reserve=25", "bf_continue,bf_yield_interval=100,bf_yield_sleep=100"])
def test_inferred_start_is_never_later_than_backfills_own(make_cluster, scheduler):
    cluster = make_cluster(ClusterSpec(
        [Nodes("n[1-4]", 1, 2, extra="Features=red"), Nodes("n[5-8]", 1, 1, extra="Features=blue")],
        {"main": "Nodes=ALL Default=YES", "short": "Nodes=n[3-8] MaxTime=150"},
        settings=LOGGED, scheduler=[scheduler]))
    rng = random.Random(1)
    for node in range(1, 9):
        cluster.start(f"-w n{node} --exclusive -t{rng.randint(10, 100)}")
    cluster.scontrol("create reservation ReservationName=later StartTime=now+30hours "
                     "Duration=600 Users=root Nodes=n[1-4] Flags=MAGNETIC")
    for _ in range(40):
        with contextlib.suppress(Refused):  # some terms rule each other out
            cluster.submit(random_job(rng))
    cluster.wait_for_backfill()
    assert len(list(inferred_starts(cluster.log()))) >= 10
    assert late_inferences(cluster) == []
