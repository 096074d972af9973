"""A backup controller that takes over, hands back, and takes over again."""

import time

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for
from harness.standby import Standby
from harness.waiting import wait_for_next_second
from probing import before

pytestmark = pytest.mark.ours

SPEC = ClusterSpec([Nodes("n[1-2]", gpus=[Gpus(2)])], ledger={"SnapshotInterval": "1"})


def test_each_controller_knows_the_jobs_that_the_other_started(make_cluster):
    cluster = make_cluster(SPEC)
    standby = Standby(cluster)
    first = cluster.start("-w n1 --gres=gpu:2")
    cluster.stop_controller()
    standby.take_over()
    second = cluster.start("--gres=gpu:2")
    assert list(second.holdings) == ["n2"]

    standby.hand_back()
    assert not cluster.can_start("--gres=gpu:1")
    cluster.cancel(first)
    if cluster.installation.release < (24, 11):
        standby.restart()  # 22.05 cannot serve a second turn, with any select plugin

    cluster.stop_controller()
    standby.take_over()
    assert list(cluster.start("--gres=gpu:2").holdings) == ["n1"]
    standby.hand_back()


def test_a_backup_that_has_handed_back_writes_no_snapshot(make_cluster):
    cluster = make_cluster(SPEC)
    standby = Standby(cluster)
    cluster.stop_controller()
    standby.take_over()
    cluster.start("-n1")
    standby.hand_back()
    cluster.stop_controller()
    (cluster.directory / "state/ledger/snapshot").unlink()
    # An idle controller writes one every sixth interval.
    due = time.time() + 8
    wait_for(lambda: time.time() > due, "several intervals")
    assert standby.daemon.alive
    assert not (cluster.directory / "state/ledger/snapshot").exists()
    cluster.start_controller()


def test_inherited_shards_are_given_back_without_an_error(make_cluster):
    """A backup of 22.05 learns the types of shards only after it has loaded the jobs."""
    cluster = make_cluster(ClusterSpec([Nodes("n1", gpus=[Gpus(2, "a")], shard=4)]))
    standby = Standby(cluster)
    wait_for_next_second()
    job = cluster.start("--gres=shard:3")
    cluster.stop_controller()
    standby.take_over()
    wait_for(lambda: cluster.nodes()["n1"]["SlurmdStartTime"] != "None", "n1 to register")
    cluster.cancel(job)
    assert "underflow" not in cluster.log()
    standby.hand_back()


@pytest.mark.parametrize("types", [
    [None], pytest.param(["a"], marks=before("23.02")),
    pytest.param(["a", "b"], marks=before("23.02"))])
@pytest.mark.parametrize("first, second", [("shard:1", "gpu:2"), ("gpu:2", "shard:1")])
def test_a_backup_gives_no_gpu_both_whole_and_in_shards(make_cluster, types, first, second):
    """A backup of 22.05 counts no typed shards once the node registers. 24.11 drains the node."""
    gpus = [Gpus(2 // len(types), name) for name in types]
    cluster = make_cluster(ClusterSpec([Nodes("n1", gpus=gpus, shard=4)]))
    standby = Standby(cluster)
    cluster.start(f"--gres={first}")
    cluster.stop_controller()
    standby.take_over()
    assert not cluster.can_start(f"--gres={second}")
    wait_for(lambda: cluster.nodes()["n1"]["SlurmdStartTime"] != "None", "n1 to register")
    assert not cluster.can_start(f"--gres={second}")
    assert cluster.can_start("-n1")
    standby.hand_back()
