"""slurmctld checks limits with what the plugin leaves in a waiting job's record."""

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for

SPEC = ClusterSpec(
    [Nodes("n[1-2]", sockets=1, gpus=[Gpus(2)])], accounting=True,
    partitions={"low": "Nodes=ALL PriorityTier=1 PreemptMode=CANCEL",
                "main": "Nodes=ALL Default=YES PriorityTier=2 PreemptMode=OFF"},
    settings={"AccountingStorageEnforce": "limits", "PreemptType": "preempt/partition_prio",
              "PreemptMode": "CANCEL"})


def planned_nodes(cluster, job):
    return cluster.job(job).fields.get("SchedNodeList", "").replace("(null)", "")


@pytest.mark.parametrize("request_", [
    "-n8 --gres=gpu:2", "-n8 --sockets-per-node=1 --gpus-per-socket=2"])
def test_nobody_is_preempted_for_a_job_that_its_gpu_limit_forbids(make_cluster, request_):
    cluster = make_cluster(SPEC)
    cluster.add_qos("few", "MaxTRESPerUser=gres/gpu=3")
    victim = cluster.start("-p low -n8 -t60")
    job = cluster.submit(f"--qos=few {request_} -t10")
    wait_for(lambda: "QOSMaxGRES" in cluster.job(job)["Reason"], "the limit to be named")
    cluster.wait_for_backfill()
    assert cluster.job(victim).is_running


def test_backfill_keeps_no_nodes_for_a_job_that_its_gpu_limit_forbids(make_cluster):
    cluster = make_cluster(SPEC)
    cluster.add_qos("few", "MaxTRESPerUser=gres/gpu=3")
    cluster.start("-n8 -t60")
    forbidden = cluster.submit("--qos=few -n8 --gres=gpu:2 -t10")
    allowed = cluster.submit("--qos=few -n8 --gres=gpu:1 -t10")
    wait_for(lambda: planned_nodes(cluster, allowed), "the other job to be planned")
    assert not planned_nodes(cluster, forbidden)


@pytest.mark.since("24.11")
def test_a_job_is_planned_on_the_node_that_its_group_holds(make_cluster):
    cluster = make_cluster(SPEC)
    cluster.add_qos("one", "GrpTRES=node=1")
    for options in ("--qos=one -w n1 -n1 -t600", "-w n1 -n3 -t10", "-w n2 -n4 -t600"):
        cluster.start(options)
    job = cluster.submit("--qos=one -n3 -t10")
    assert wait_for(lambda: planned_nodes(cluster, job), "the job to be planned") == "n1"
