"""Slurm's own counts of the GRES in use, which the select plugin has to keep right."""

import pytest

from harness import Cluster, ClusterSpec, Gpus, Nodes, Select, wait_for
from harness.preload import build_preload
from harness.standby import Standby
from harness.waiting import wait_for_next_second
from probing import before
from test_operations_gpus import slept_through_a_restart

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
    busy = shown(cluster)
    cluster.restart()
    assert shown(cluster) == busy
    wait_for_next_second()
    new = cluster.start(f"-w n2 {later}")
    for job in [*old, new]:
        cluster.cancel(job)
    assert "underflow" not in cluster.log()
    assert shown(cluster) == idle


def register_again(cluster):
    started = {name: node["SlurmdStartTime"] for name, node in cluster.nodes().items()}
    wait_for_next_second()
    for name in started:
        cluster.stop_slurmd(name)
        cluster.start_slurmd(name)
    wait_for(lambda: all(node["SlurmdStartTime"] not in ("None", started[name])
                         for name, node in cluster.nodes().items()), "the registrations")


each_recount = pytest.mark.parametrize(
    "recount", [register_again, Cluster.reconfigure, Cluster.restart])


@each_recount
def test_a_job_that_named_no_type_keeps_the_one_it_was_given(make_cluster, recount):
    cluster = make_cluster(ClusterSpec([Nodes("n1", gres=["seat:a:4", "seat:b:4"])]))
    first = cluster.start("--gres=seat:a:4")
    assert cluster.start("--gres=seat:2").holdings["n1"].count("seat:b") == 2
    cluster.cancel(first)
    recount(cluster)
    assert cluster.start("--gres=seat:a:4").holdings["n1"].count("seat:a") == 4
    assert not cluster.can_start("--gres=seat:a:1")


@each_recount
def test_a_type_is_counted_only_on_the_node_that_gave_it(make_cluster, recount):
    cluster = make_cluster(ClusterSpec([Nodes("n[1-2]", gres=["seat:a:1", "seat:b:1"])]))
    idle = shown(cluster)
    first = cluster.start("-w n2 --gres=seat:a:1")
    wide = cluster.start("-N2 --gres=seat:1")
    assert [wide.holdings[node].count("seat:a") for node in ("n1", "n2")] == [1, 0]
    cluster.cancel(first)
    busy = shown(cluster)
    recount(cluster)
    assert shown(cluster) == busy
    cluster.cancel(wide)
    assert shown(cluster) == idle


def test_jobs_that_hold_more_than_there_is_of_an_unconsumed_gres_load_quietly(make_cluster):
    """While a backup of 22.05 loads the jobs, it has forgotten that the GRES is not consumed."""
    cluster = make_cluster(ClusterSpec([Nodes("n1", gres=["fabric:no_consume:1"], cloud=True)]))
    standby = Standby(cluster)
    idle = shown(cluster)
    jobs = [cluster.wait_for_state(cluster.submit("--gres=fabric:1"), "CONFIGURING")
            for _ in range(3)]
    cluster.stop_controller()
    standby.take_over()
    assert "overallocated" not in cluster.log()
    for job in jobs:
        cluster.cancel(job)
    assert shown(cluster) == idle


@before("23.02")
@each_recount
def test_a_job_that_woke_its_node_leaves_no_gpu_taken(make_cluster, recount):
    """It was given a number of GPUs, since the node had never named them."""
    cluster = slept_through_a_restart(make_cluster, [Gpus(2, sockets=[0])])
    cluster.stop_controller()
    for saved in cluster.directory.glob("state/node_state*"):
        saved.unlink()
    cluster.start_controller()
    for state in ("down reason=test", "idle", "power_down"):
        cluster.scontrol(f"update nodename=n1 state={state}")
    wait_for(lambda: "POWERED_DOWN" in cluster.nodes()["n1"]["State"], "n1 to sleep")
    early = cluster.wait_for_state(cluster.submit("--gres=gpu:1"), "CONFIGURING")
    assert early.holdings["n1"].count("gpu") == 1 and not early.holdings["n1"].gpus
    wait_for(lambda: "POWERING_UP" in cluster.nodes()["n1"]["State"], "n1 to be woken")
    wait_for_next_second()
    cluster.start_slurmd("n1", "-b")
    wait_for(lambda: "POWER" not in cluster.nodes()["n1"]["State"], "n1 to register")
    recount(cluster)
    cluster.cancel(early)
    assert cluster.start("--gres=gpu:2").holdings["n1"].gpus == {0, 1}


@pytest.mark.parametrize("gpus, request_", [
    ([Gpus(2, "old", [0]), Gpus(2, "new", [1])], "--exclusive"),
    ([Gpus(2, "old", [0])], "--gres=gpu:old:1")])
def test_a_job_that_ends_before_its_node_registers_frees_its_gpus(make_cluster, gpus, request_):
    cluster = slept_through_a_restart(make_cluster, gpus)
    idle = shown(cluster)
    cluster.cancel(cluster.wait_for_state(cluster.submit(request_), "CONFIGURING"))
    assert shown(cluster) == idle


@pytest.mark.parametrize("type_", [None, "a"])
def test_a_gpu_stays_shared_when_its_shards_leave_the_configuration(make_cluster, type_):
    def spec(shard):
        return ClusterSpec([Nodes("n1", gpus=[Gpus(2, type_)], shard=shard),
                            Nodes("n2", gpus=[Gpus(1, type_)], shard=4)])

    cluster = make_cluster(spec(shard=4))
    sharer = cluster.start("-w n1 --gres=shard:1")
    cluster.restart(spec=spec(shard=0))
    assert cluster.job(sharer.id).state == "RUNNING"
    assert not cluster.can_start("-w n1 --gres=gpu:2")
    cluster.cancel(sharer)
    assert cluster.start("-w n1 --gres=gpu:2").holdings["n1"].gpus == {0, 1}


EXPLICIT = ClusterSpec(
    [Nodes("n1", gres=["nic:ib:4"])],
    files={"gres.conf": "NodeName=n1 Name=nic Type=ib Count=4 Flags=CountOnly,explicit\n"})
EXPLICIT_JOB = "--exclusive -n2 --tres-per-task=gres/nic:ib=1"


@pytest.mark.since("25.11")
def test_a_whole_node_job_is_granted_an_explicit_gres(make_cluster):
    cluster = make_cluster(EXPLICIT)
    for _ in range(3):
        job = cluster.start(EXPLICIT_JOB)
        assert job.holdings["n1"].count("nic") == 2
        cluster.cancel(job)
    assert cluster.start("--gres=nic:ib:4").holdings["n1"].count("nic") == 4
    assert not cluster.can_start("--gres=nic:ib:1")


@pytest.fixture
def rejecter(tmp_path):
    """While its file holds a number above zero, Slurm drops that many grants."""
    file = tmp_path / "rejections"
    file.write_text("0")
    return file, {"LD_PRELOAD": build_preload("reject_grants.c", tmp_path),
                  "REJECTIONS_FILE": str(file)}


@before("23.02")  # which lists only the typed GRES of a whole node
def test_a_whole_node_job_waits_until_slurm_grants_its_typed_gpus(make_cluster, rejecter):
    file, environment = rejecter
    cluster = make_cluster(ClusterSpec([Nodes("n1", gpus=[Gpus(2, "a")])]),
                           controller_environment=environment)
    cluster.tolerated = "ledger fault: Slurm grants"
    file.write_text("1000")
    job = cluster.submit("--exclusive --gpus=2")
    wait_for(lambda: f"grants JobId={job} only 0 of 1 gpu on n1" in cluster.log(), "the complaint")
    file.write_text("0")
    assert cluster.wait_for_state(job, "RUNNING").holdings["n1"].gpus == {0, 1}


def test_a_job_waits_until_slurm_grants_its_gres(make_cluster, rejecter):
    file, environment = rejecter
    cluster = make_cluster(ClusterSpec([Nodes("n1", gpus=[Gpus(2)])]),
                           controller_environment=environment)
    cluster.tolerated = "ledger fault: Slurm grants"
    file.write_text("1")
    assert cluster.start("--gpus=1").holdings["n1"].gpus == {0}
    file.write_text("1000")
    job = cluster.submit("--gpus=1")
    wait_for(lambda: f"grants JobId={job} only 0 of 1 gpu on n1" in cluster.log(), "the complaint")
    assert cluster.job(job).state == "PENDING"
    file.write_text("0")
    assert cluster.wait_for_state(job, "RUNNING").holdings["n1"].gpus == {1}


def test_the_audit_names_a_job_that_runs_without_its_gres(make_cluster, rejecter):
    file, environment = rejecter
    cluster = make_cluster(ClusterSpec([Nodes("n1", gpus=[Gpus(2)])]), Select.CONS_TRES,
                           environment)
    cluster.tolerated = "ledger audit: "
    file.write_text("1000")
    job = cluster.start("--gpus=1")
    cluster.restart(select=Select.LEDGER)
    for _ in range(2):
        cluster.start("-n1")
    assert cluster.log().count(f"ledger audit: JobId={job.id} runs with only 0 of 1 gpu on n1") == 1
