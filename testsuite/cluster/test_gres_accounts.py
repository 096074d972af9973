"""Slurm's own counts of the GRES in use, which the select plugin has to keep right."""

import time

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for

pytestmark = pytest.mark.ours

SPEC = ClusterSpec([Nodes("n[1-2]", cores=8, gpus=[Gpus(4, "a"), Gpus(4, "b")], shard=32)])


def shown(cluster):
    return cluster.run("sinfo -h -N -O nodelist,gresused:200").stdout.split()


@pytest.mark.parametrize("loaded, later", [
    ("--gres=gpu:1", "--gres=gpu:a:1"), ("--gpus=a:1,b:1", "--gpus=a:1"),
    ("--gres=shard:1", "--gres=shard:1"), ("--gres=shard:3", "--gres=shard:2"),
    ("-N2 --gpus-per-node=1", "--gpus=a:1")])
def test_a_restart_leaves_the_counts_as_they_were(make_cluster, loaded, later):
    """slurmctld loads the jobs before their nodes have told it which device is of which type."""
    cluster = make_cluster(SPEC)
    idle = shown(cluster)
    old = [cluster.start(f"-w n2 {loaded}") for _ in range(2)]
    before = shown(cluster)
    cluster.restart()
    assert shown(cluster) == before
    booted = int(time.time())
    wait_for(lambda: int(time.time()) > booted, "the next second")
    new = cluster.start(f"-w n2 {later}")
    for job in [*old, new]:
        cluster.cancel(job)
    assert "underflow" not in cluster.log()
    assert shown(cluster) == idle
