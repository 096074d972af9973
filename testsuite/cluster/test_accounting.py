"""With a real slurmdbd."""

import pytest

from harness import ClusterSpec, Gpus, Nodes, Select, wait_for
from probing import assert_holds

NODES = [Nodes("n[1-2]", threads=2, gpus=[Gpus(1, sockets=[0]), Gpus(1, sockets=[1])])]
REQUESTS = ["-n1", "-n3 --mem-per-cpu=300", "-N2 --ntasks-per-node=2 -c2 --mem=1000",
            "--exclusive --gres=gpu:1", "-n2 -c2 --gpus-per-task=1 --mem-per-gpu=2000",
            "-n2 --threads-per-core=1", "--gpus=1 --cpus-per-gpu=4"]


def recorded_tres(cluster):
    ids = []
    for request in REQUESTS:
        ids.append(str(cluster.start(request).id))
        cluster.cancel_all()

    def records():
        lines = cluster.run(f"sacct -nXP -j {','.join(ids)} -o End,AllocTRES").stdout.split()
        return len(lines) == len(ids) and not any("Unknown" in line for line in lines) and lines

    return [line.split("|")[1] for line in wait_for(records, "the jobs to reach slurmdbd")]


def test_cluster_registers_and_sacct_shows_what_it_shows_under_stock(make_cluster):
    cluster = make_cluster(ClusterSpec(NODES, accounting=True))
    listing = "sacctmgr -nP show cluster format=Cluster,ControlPort"
    wait_for(lambda: cluster.run(listing).stdout == "private|6817\n", "the cluster to register")
    found = recorded_tres(cluster)
    assert found[3] == "billing=16,cpu=16,gres/gpu=2,mem=1600M,node=1"
    cluster.restart(select=Select.CONS_TRES)
    assert found == recorded_tres(cluster)


def test_tres_limits(make_cluster):
    cluster = make_cluster(ClusterSpec(NODES, accounting=True,
                                       settings={"AccountingStorageEnforce": "limits"}))
    cluster.add_qos("few", "GrpTRES=gres/gpu=3,cpu=12")
    first = cluster.start("--qos=few --gpus=2 -n4")
    for options, reason in [("--gpus=2", "QOSGrpGRES"), ("-n9", "QOSGrpCpuLimit")]:
        held = cluster.submit(f"--qos=few {options}")
        wait_for(lambda: cluster.job(held)["Reason"] == reason, reason)
    cluster.cancel(held - 1, first)
    assert_holds(cluster, cluster.wait_for_state(held, "RUNNING"), cores=5)


def test_limit_counts_every_cpu_of_an_exclusive_job_that_finds_no_node(make_cluster):
    cluster = make_cluster(ClusterSpec(NODES, accounting=True, settings={
        "AccountingStorageEnforce": "limits", "SchedulerType": "sched/builtin"}))
    cluster.add_qos("few", "GrpTRES=cpu=18")
    cluster.start("--qos=few -N2 -n8")
    held = cluster.submit("--qos=few --exclusive -n1")
    cluster.wait_for_state(cluster.submit("-n1"), "RUNNING")
    assert cluster.job(held)["Reason"] == "QOSGrpCpuLimit"


@pytest.mark.parametrize("mode, sharing, where, fate", [
    ("CANCEL", "NO", "", "PREEMPTED"), ("REQUEUE", "NO", "", "PENDING"),
    ("SUSPEND,GANG", "FORCE:1", "-w n2", "SUSPENDED")])
def test_preemption_by_qos(make_cluster, mode, sharing, where, fate):
    cluster = make_cluster(ClusterSpec(
        NODES, {"main": f"Nodes=ALL Default=YES OverSubscribe={sharing}",
                # Within one partition, gang scheduling would let the two take turns.
                "other": f"Nodes=ALL OverSubscribe={sharing} PriorityTier=2"},
        accounting=True, settings={"PreemptType": "preempt/qos", "PreemptMode": mode}))
    cluster.add_qos("safe", "Priority=1")
    cluster.add_qos("urgent", "Priority=10 Preempt=normal")
    safe = cluster.start("--qos=safe -w n1 -n16")
    victim = cluster.wait_for_state(cluster.submit("-w n2 -n16 --requeue"), "RUNNING")
    winner = cluster.wait_for_state(cluster.submit(f"-p other --qos=urgent -n4 {where}"), "RUNNING")
    assert_holds(cluster, winner, on="n2")
    cluster.wait_for_state(victim, fate)
    assert cluster.job(safe).is_running
