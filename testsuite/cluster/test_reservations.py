"""Reservations of whole nodes and of cores."""

import re

import pytest

from harness import ClusterSpec, CommandFailed, Gpus, Nodes
from probing import assert_holds, assert_waits

SPEC = ClusterSpec([Nodes("n[1-3]")])


def reserve(cluster, what, name="r", when="now"):
    cluster.scontrol(f"create reservation ReservationName={name} StartTime={when} Duration=60 "
                     f"Users=root {what}")
    return cluster.scontrol(f"show reservation {name}")


def test_whole_nodes(make_cluster):
    cluster = make_cluster(SPEC)
    cluster.start("-w n1 -n1 -t10")
    assert "Nodes=n[2-3] NodeCnt=2 CoreCnt=16" in reserve(cluster, "NodeCnt=2")
    assert_waits(cluster, "-n8 -t10")
    assert_holds(cluster, cluster.start("--reservation=r -n16 -t10"), on="n[2-3]")


@pytest.mark.parametrize("threads", [1, 2])
def test_cores_of_a_named_node(make_cluster, threads):
    cluster = make_cluster(ClusterSpec([Nodes("n1", threads=threads)]))
    assert "CoreCnt=3" in reserve(cluster, "Nodes=n1 CoreCnt=3")
    assert_waits(cluster, f"-n{6 * threads} -t10")
    assert_holds(cluster, cluster.start(f"-n{5 * threads} -t10"), cores=5)
    assert_holds(cluster, cluster.start(f"--reservation=r -n{3 * threads} -t10"), cores=3)
    assert_waits(cluster, "--reservation=r -n1 -t10")


def test_cores_anywhere(make_cluster):
    cluster = make_cluster(SPEC)
    assert "CoreCnt=11" in reserve(cluster, "CoreCnt=11")
    assert_waits(cluster, "-n14 -t10")
    assert_holds(cluster, cluster.start("-n13 -t10"), cpus=13)
    assert_holds(cluster, cluster.start("--reservation=r -n11 -t10"), cpus=11)


def test_cores_avoid_running_jobs_and_other_reservations(make_cluster):
    cluster = make_cluster(SPEC)
    cluster.start("-w n1 -n3 -t100")
    for name, cores in [("r", 2), ("s", 3)]:
        assert re.search(f"CoreCnt={cores}", reserve(cluster, f"Nodes=n1 CoreCnt={cores}", name))
        assert_holds(cluster, cluster.start(f"--reservation={name} -n{cores} -t10"), on="n1")
    with pytest.raises(CommandFailed):
        reserve(cluster, "Nodes=n1 CoreCnt=1", "t")


def test_cores_stay_reserved_over_a_restart(make_cluster):
    cluster = make_cluster(SPEC)
    reserve(cluster, "Nodes=n2 CoreCnt=5")
    cluster.start("--reservation=r -n2 -t10")
    cluster.restart()
    assert_waits(cluster, "-w n2 -N1 -n4 -t10")
    assert_holds(cluster, cluster.start("--reservation=r -n3 -t10"), on="n2")


def test_only_short_jobs_run_before_a_reservation(make_cluster):
    cluster = make_cluster(SPEC)
    reserve(cluster, "Nodes=n[1-3]", when="now+30minutes")
    assert cluster.can_start("-n24 -t10")
    assert_waits(cluster, "-n1 -t40")


def test_each_reservation_brings_its_partition_to_a_job_that_names_none(make_cluster):
    cluster = make_cluster(ClusterSpec(SPEC.nodes, {"main": "Nodes=n1 Default=YES",
                                                    "other": "Nodes=n[2-3]"}))
    reserve(cluster, "Nodes=n2 PartitionName=other", "r")
    reserve(cluster, "Nodes=n3 PartitionName=other", "s")
    jobs = [cluster.submit("--reservation=r,s -n8 -t10") for _ in range(2)]
    held = [node for job in jobs for node in cluster.wait_for_state(job, "RUNNING").holdings]
    assert sorted(held) == ["n2", "n3"]
    assert "partition guard" not in cluster.log()


@pytest.mark.since("25.11")
def test_a_flexible_job_keeps_off_the_cores_of_another_reservation(make_cluster):
    cluster = make_cluster(ClusterSpec([Nodes("n[1-2]", sockets=1)]))
    cluster.scontrol("create reservation StartTime=now Duration=60 Users=daemon Nodes=n1 CoreCnt=2")
    reserve(cluster, "Nodes=n2 Flags=FLEX")
    cluster.start("--reservation=r -w n2 -n4 -t10")
    assert_waits(cluster, "--reservation=r -n3 -t10")
    assert_holds(cluster, cluster.start("--reservation=r -n2 -t10"), on="n1")


def with_gres(nodes):
    tres = "gres/gpu,gres/gpu:a,gres/gpu:b,gres/nic,gres/nic:ib,gres/shard,gres/shard:a"
    return ClusterSpec([nodes], accounting=True,
                       settings={"AccountingStorageTRES": tres, "GresTypes": "gpu,shard,nic"})


@pytest.mark.since("24.11")
@pytest.mark.parametrize("tres, inside, outside, beyond", [
    ("gres/gpu:a=2", "gpu:a:2", "gpu:4", "gpu:a:3"),
    ("gres/gpu:a=1,gres/gpu:b=2", "gpu:3", "gpu:a:3", "gpu:b:1"),
    ("gres/gpu=3,gres/gpu:b=2", "gpu:3", "gpu:3", "gpu:b:1"),
    ("gres/nic:ib=1", "nic:1", "nic:3", "nic:4"),
    ("gres/gpu=6", "gpu:6", "nic:1", "shard:1"),
])
def test_gres_are_reserved_once(make_cluster, tres, inside, outside, beyond):
    cluster = make_cluster(with_gres(
        Nodes("n1", gpus=[Gpus(4, "a"), Gpus(2, "b")], shard=2, gres=["nic:ib:4"])))
    reserve(cluster, f"Nodes=n1 TRES={tres},cpu=2")
    assert_waits(cluster, f"--gres={beyond} -t10")
    cluster.start(f"--gres={outside} -t10")
    cluster.start(f"--reservation=r --gres={inside} -t10")
    assert_waits(cluster, f"--reservation=r --gres={inside.partition(':')[0]}:1 -t10")


@pytest.mark.since("24.11")
def test_typed_shards_are_reserved_once(make_cluster):
    cluster = make_cluster(with_gres(Nodes("n1", gpus=[Gpus(1, "a")], shard=4, gres=["nic:ib:4"])))
    reserve(cluster, "Nodes=n1 TRES=gres/shard:a=2,cpu=2")
    cluster.start("--gres=shard:2 -t10")
    assert_waits(cluster, "--gres=shard:1 -t10")
    cluster.start("--reservation=r --gres=shard:2 -t10")


@pytest.mark.since("24.11")
def test_a_gres_that_the_reservation_does_not_name(make_cluster, installation):
    """From 25.05, Slurm keeps the job from it."""
    cluster = make_cluster(with_gres(Nodes("n1", gpus=[Gpus(2, "a")], shard=2, gres=["nic:ib:4"])))
    reserve(cluster, "Nodes=n1 TRES=gres/gpu=1,cpu=2")
    starts = cluster.can_start("--reservation=r --gres=gpu:1,nic:1 -t10")
    assert starts == (installation.release < (25, 5))
