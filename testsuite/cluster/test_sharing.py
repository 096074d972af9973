"""Oversubscription, gang scheduling and preemption."""

import dataclasses
import re

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for
from harness.cluster import parse_time
from probing import assert_holds, quality, since, starts, stock_fails, table, waits

NODE = [Nodes("n1", 1, 4, gpus=[Gpus(2)])]

test_rows = table(
    ClusterSpec(NODE, {"main": "Nodes=ALL Default=YES", "other": "Nodes=ALL",
                       "forced": "Nodes=ALL OverSubscribe=FORCE:3",
                       "willing": "Nodes=ALL OverSubscribe=YES:2",
                       "upper": "Nodes=ALL PriorityTier=5"}),
    waits("-n1 --oversubscribe", beside=["-n4 --oversubscribe"]),
    waits("-p other -n1", beside=["-n4"]),
    waits("-p upper -n1", beside=["-n4"]),
    waits("-n1", beside=["-p upper -n4"]),
    starts("-p upper -n2", beside=["-n2"], cpus=2),
    starts("-p forced -n4", beside=["-p forced -n4"] * 2, cpus=4),
    starts("-p forced -n2", beside=["-p forced -n4"] * 2 + ["-p forced -n2"], cpus=2),
    waits("-p forced -n1", beside=["-p forced -n4"] * 3),
    waits("-p forced --mem=7000", beside=["-p forced --mem=10000"]),
    waits("-p forced --gres=gpu:1", beside=["-p forced --gres=gpu:2"]),
    waits("-p forced -n1", beside=["-n4"]),
    waits("-n1", beside=["-p forced -n4"]),
    waits("-p forced -n1", beside=["-p upper -n4"]),
    starts("-p willing -n4 -s", beside=["-p willing -n4 -s"], cpus=4),
    waits("-p willing -n1 -s", beside=["-p willing -n4 -s"] * 2),
    waits("-p willing -n1", beside=["-p willing -n4 -s"]),
    waits("-p willing -n1 -s", beside=["-p willing -n4"]),
)


def test_idle_cores_are_used_before_any_is_shared(make_cluster):
    cluster = make_cluster(ClusterSpec([Nodes("n[1-2]", 1, 4)],
                                       {"main": "Nodes=ALL Default=YES OverSubscribe=FORCE:2"}))
    jobs = [cluster.start("-n2") for _ in range(4)]
    assert len({(node, cpu) for job in jobs for node, holding in job.holdings.items()
                for cpu in holding.cpus}) == 8


def test_gang_scheduling_takes_turns(make_cluster):
    cluster = make_cluster(ClusterSpec(
        NODE, {"main": "Nodes=ALL Default=YES OverSubscribe=FORCE:2"},
        settings={"PreemptMode": "GANG", "SchedulerTimeSlice": "5"}))
    first, second, third = (cluster.submit("-n4") for _ in range(3))
    for running, suspended in [(first, second), (second, first)]:
        wait_for(lambda: [cluster.job(job).state for job in (running, suspended)]
                 == ["RUNNING", "SUSPENDED"], "the next time slice")
        cluster.verify()
    assert cluster.job(third).state == "PENDING"
    cluster.cancel(first)
    cluster.wait_for_state(third, "RUNNING", "SUSPENDED")


def tiers(mode="CANCEL", nodes="n[1-2]", low="", scheduler=(), **settings):
    return ClusterSpec(
        [Nodes(nodes, 1, 4, gpus=[Gpus(2)])],
        {"low": f"Nodes=ALL Default=YES PriorityTier=1 {low}",
         "safe": "Nodes=ALL PriorityTier=1 PreemptMode=OFF",
         "middle": "Nodes=ALL PriorityTier=2", "high": "Nodes=ALL PriorityTier=3"},
        settings={"PreemptType": "preempt/partition_prio", "PreemptMode": mode, **settings},
        scheduler=scheduler)


def victims(cluster, earlier, request):
    """The positions of the earlier jobs that stop for this one."""
    cluster.wait_for_state(cluster.submit(f"-p high {request}"), "RUNNING")
    return [index for index, job in enumerate(earlier) if not cluster.job(job).is_running]


@pytest.mark.parametrize("mode, fate", [
    ("CANCEL", "PREEMPTED"), ("REQUEUE", "PENDING"), ("SUSPEND,GANG", "SUSPENDED")])
def test_preemption_mode(make_cluster, mode, fate):
    cluster = make_cluster(tiers(mode, "n1"))
    victim = cluster.wait_for_state(cluster.submit("-n4 --requeue"), "RUNNING")
    winner = cluster.wait_for_state(cluster.submit("-p high -n3"), "RUNNING")
    cluster.wait_for_state(victim, fate)
    cluster.verify()
    cluster.cancel(winner)
    if mode != "CANCEL":
        cluster.hasten_requeued(victim)
        assert_holds(cluster, cluster.wait_for_state(victim, "RUNNING"), cpus=4)


@pytest.mark.parametrize("held", ["--mem=10000", "--gres=gpu:2"])
def test_suspending_frees_neither_memory_nor_gpus(make_cluster, held):
    cluster = make_cluster(tiers("SUSPEND,GANG", "n1"))
    earlier = cluster.start(f"-n4 {held} -t10")
    job = cluster.submit(f"-p high -n4 {held} -t10")
    cluster.wait_for_backfill()
    assert (cluster.job(earlier).state, cluster.job(job).state) == ("RUNNING", "PENDING")


NEEDLESS = stock_fails("it preempts more jobs than it must")


def case(earlier, request, expected, *marks):
    return pytest.param(earlier, request, expected, marks=marks,
                        id=f"{request} beside {' + '.join(earlier)}")


@pytest.mark.parametrize("earlier, request_, expected", [
    case(["-w n1 -n4"], "-n4", []),
    case(["-w n1 -n4", "-w n2 -n4"], "-w n2 -n1", [1]),
    case(["-w n1 -n4", "-w n2 -n4"], "-n8", [0, 1]),
    case(["-p safe -w n1 -n4", "-w n2 -n4"], "-n4", [1]),
    case(["-p middle -w n1 -n4", "-w n2 -n4"], "-n4", [1]),
    case(["-w n1 -n1", "-w n1 --gres=gpu:2"], "-w n1 --gres=gpu:1", [1]),
    case(["-w n1 -n1", "-w n1 --mem=15000"], "-w n1 --mem=5000", [1]),
    case(["-w n1 -n1"] * 3 + ["-w n2 -n4"], "-N1 -n4", [3], quality, NEEDLESS),
    case(["-w n1 -n2"] * 2 + ["-w n2 -n3"], "-N1 -n3", [2], quality, NEEDLESS),
    case(["-w n1 -n1", "-w n1 -n3"], "-w n1 -N1 -n3", [1], quality),
])
def test_victims(shared_cluster, earlier, request_, expected):
    cluster = shared_cluster(tiers())
    assert victims(cluster, [cluster.start(options) for options in earlier], request_) == expected


@pytest.mark.parametrize("earlier, request_, expected", [
    case(["-w n1 --gres=shard:1"] * 4 + ["-w n1 --gres=shard:4 -c4"], "-w n1 --gpus=1", [4]),
    case(["-w n1 --gres=shard:4 -c4"] + ["-w n1 --gres=shard:1"] * 4, "-w n1 --gpus=1", [0]),
    case(["-w n1 --gres=shard:1"] * 4 + ["-w n1 --gpus=1"], "-w n1 --gres=shard:3", [4]),
    case(["-w n1 --gres=shard:2"] * 4 + ["-w n2 --gpus=2"], "--gpus=1", [4]),
])
@quality
def test_victims_that_share_a_gpu(shared_cluster, earlier, request_, expected):
    cluster = shared_cluster(dataclasses.replace(
        tiers(), nodes=[Nodes("n[1-2]", 1, 12, gpus=[Gpus(2)], shard=4)]))
    assert victims(cluster, [cluster.start(options) for options in earlier], request_) == expected


@quality
def test_victims_are_counted_where_the_partitions_limit_is_in_the_way(make_cluster):
    cluster = make_cluster(ClusterSpec(
        [Nodes("n1", 1, 16), Nodes("n2", 1, 4)], {"main": "Nodes=ALL Default=YES MaxCPUsPerNode=4"},
        accounting=True, settings={"PreemptType": "preempt/qos", "PreemptMode": "CANCEL"}))
    cluster.add_qos("urgent", "Preempt=normal")
    earlier = [cluster.start(options) for options in ("-w n1 -n2", "-w n1 -n2", "-w n2 -n4")]
    cluster.wait_for_state(cluster.submit("--qos=urgent -N1 -n4"), "RUNNING")
    assert [cluster.job(job).is_running for job in earlier] == [True, True, False]


def test_nobody_is_preempted_in_vain(shared_cluster):
    cluster = shared_cluster(tiers())
    earlier = [cluster.start("-p safe -w n1 -n1 -t10"), cluster.start("-n7 -t10")]
    job = cluster.submit("-p high -n8 -t10")
    cluster.wait_for_backfill()
    assert [cluster.job(each).state for each in (*earlier, job)] == ["RUNNING"] * 2 + ["PENDING"]


def test_will_run_lists_the_victims(shared_cluster):
    cluster = shared_cluster(tiers())
    cluster.start("-w n1 -n4 -t10")
    victim = cluster.start("-w n2 -n4 -t10")
    answer = cluster.forecast("-p high -w n2 -n2")[1]
    assert re.findall(r"Preempts: (\S+)", answer) == [str(victim.id)]
    assert cluster.job(victim).is_running


def preempting(installation, *options):
    """These options moved from SchedulerParameters to a setting of their own."""
    if installation.release >= (23, 2):
        return tiers(PreemptParameters=",".join(options))
    return tiers(scheduler=[f"preempt_{option}" for option in options])


def test_youngest_job_is_preempted_first(make_cluster, installation):
    cluster = make_cluster(preempting(installation, "youngest_first"))
    old = cluster.start("-w n1 -n4")
    wait_for(lambda: cluster.job(old)["RunTime"] != "00:00:00", "the job to age")
    assert victims(cluster, [old, cluster.start("-w n2 -n4")], "-n4") == [1]


def test_strict_order_takes_the_lowest_tier(make_cluster, installation):
    cluster = make_cluster(preempting(installation, "strict_order", "reorder_count=2"))
    earlier = [cluster.start(options) for options in ["-p middle -w n1 -n4", *["-w n2 -n2"] * 2]]
    assert victims(cluster, earlier, "-N1 -n4") == [1, 2]


@stock_fails("it plans three nodes for a job of two")
def test_backfill_prefers_busy_nodes(make_cluster):
    cluster = make_cluster(ClusterSpec([Nodes("n[1-3]", 1, 4)], scheduler=["bf_busy_nodes"]))
    cluster.start("-w n[2-3] -n8 -t10")
    job = cluster.submit("-N2 --exclusive -t10")
    assert wait_for(lambda: cluster.job(job).fields.get("SchedNodeList"), "a plan") == "n[2-3]"


LICENSED = tiers(Licenses="solver:3")


def test_job_waits_for_a_licence_and_preempts_nobody(shared_cluster):
    cluster = shared_cluster(LICENSED)
    holder = cluster.start("-L solver:2 -t10")
    job = cluster.submit("-p high -L solver:2 -t10")
    cluster.wait_for_backfill()
    wait_for(lambda: cluster.job(job)["Reason"] == "Licenses", "the job to wait for its licence")
    assert cluster.job(holder).state == "RUNNING"
    cluster.cancel(holder)
    cluster.wait_for_state(job, "RUNNING")


@since("23.02")
@pytest.mark.parametrize("count", [1, 2, 3])
def test_start_estimate_waits_for_licences(shared_cluster, count):
    cluster = shared_cluster(LICENSED)
    holders = [cluster.start(f"-p safe -L solver -t{minutes}") for minutes in (10, 20, 30)]
    delay = cluster.forecast(f"-L solver:{count}")[0] - parse_time(holders[count - 1]["EndTime"])
    assert 0 <= delay.total_seconds() <= 60


@since("23.02")
@pytest.mark.parametrize("earlier, request_, expected", [
    case(["-L solver:2"], "-L solver", []),
    case(["-n1", "-L solver:3"], "-L solver", [1]),
    case(["-p safe -L solver", "-L solver", "-L solver"], "-L solver:2", [1, 2]),
    case(["-w n1 -L solver:3", "-w n2 -n4"], "-w n2 -L solver", [0, 1]),
])
def test_licences_are_reclaimed(shared_cluster, earlier, request_, expected):
    cluster = shared_cluster(tiers(Licenses="solver:3", PreemptParameters="reclaim_licenses"))
    assert victims(cluster, [cluster.start(options) for options in earlier], request_) == expected
