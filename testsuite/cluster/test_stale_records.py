"""Ways to make a select plugin lose track of a job, or keep a record of one that has gone.

Besides what each test asserts, the plugin audits its ledger against slurmctld's jobs throughout.
"""

import dataclasses
import random
import re

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for
from harness.race_injector import YIELDING, RaceInjector
from probing import assert_holds, assert_waits, old_stock_fails, stock_fails

pytestmark = pytest.mark.stale

QUICK_PURGE = {"MinJobAge": "2"}


def small(names="n1", main="", **more):
    return ClusterSpec([Nodes(names, 1, 4, gpus=[Gpus(2)])],
                       {"main": f"Nodes=ALL Default=YES {main}"}, **more)


def assert_all_free(cluster, options=""):
    """With every job cancelled, one job can have every core and GPU."""
    cluster.verify()
    cluster.cancel_all()
    count = len(cluster.nodes())
    job = cluster.start(f"-N{count} --exclusive --gres=gpu:2 --mem=0 {options}")
    assert_holds(cluster, job, cpus=4 * count)
    cluster.cancel(job)


def move_to_partition(cluster, job, partition):
    # With no accounting, Slurm 24.11 now and then answers this with a leftover errno.
    update = f"scontrol update JobId={job} Partition={partition}"
    wait_for(lambda: cluster.run(update, check=False).returncode == 0, update)


@pytest.fixture
def injector(tmp_path):
    return RaceInjector(tmp_path)


@stock_fails("it searches the partition that the job points to, and leaves the record")
def test_job_starts_while_backfill_has_yielded(make_cluster, injector):
    shared = "Nodes=ALL OverSubscribe=YES"
    spec = dataclasses.replace(small(settings=QUICK_PURGE, scheduler=YIELDING),
                               partitions={"a": f"{shared} Default=YES", "b": shared})
    cluster = make_cluster(spec, controller_environment=injector.environment)
    blocker = cluster.start("--exclusive -t10")
    job = cluster.submit("-p a,b -n4 -t10 --oversubscribe")

    with injector.backfill_yielded(cluster):
        cluster.cancel(blocker)
        started = cluster.wait_for_state(job, "RUNNING")
        booked, other = ("a", "b") if started["Partition"] == "a" else ("b", "a")
        injector.repoint(job, booked, other)
    assert cluster.job(job).holdings == started.holdings
    cluster.cancel(job)

    assert_all_free(cluster, f"-p {booked}")
    cluster.wait_for_purge(job)
    for partition in "ab":
        cluster.start(f"-p {partition} -n2 -t10 --oversubscribe")
        cluster.forecast(f"-p {partition} --exclusive")
    assert_all_free(cluster)
    if cluster.select.is_ours:
        assert re.findall("partition guard: .*", cluster.log()) == [
            f"partition guard: JobId={job} is booked in partition {booked} "
            f"but now points to {other} (guard hits: 1)"]


@pytest.mark.parametrize("forced", [
    pytest.param(False, marks=old_stock_fails("backfill points the job at its old partition")),
    pytest.param(True, marks=stock_fails("it places a job wherever part_ptr points"))])
def test_job_leaves_a_partition_while_backfill_has_yielded(make_cluster, injector, forced):
    # The tier puts the job's entry for partition a last in backfill's queue.
    partitions = {"a": "Nodes=n1 Default=YES", "b": "Nodes=n2 PriorityTier=2"}
    spec = dataclasses.replace(small("n[1-2]", scheduler=YIELDING), partitions=partitions)
    cluster = make_cluster(spec, controller_environment=injector.environment)
    blocker, _ = (cluster.start(f"-p {partition} -n4 -t10") for partition in "ab")
    job = cluster.submit("-p a,b -n4 -t10")

    with injector.backfill_yielded(cluster):
        move_to_partition(cluster, job, "b")
        if forced:
            injector.repoint(job, "b", "a")
        cluster.cancel(blocker)
    cluster.submit("-p b -n4 -t10")  # keeps backfill cycling
    cluster.wait_for_backfill()
    assert cluster.job(job).state == "PENDING"


@stock_fails("it books the job twice, releases it once, and later follows the freed pointer")
def test_resume_after_a_rebuild_books_once(make_cluster):
    cluster = make_cluster(small(main="OverSubscribe=FORCE:2", settings=QUICK_PURGE))
    keeper, job = cluster.start("-n1"), cluster.start("-n1")
    cluster.scontrol(f"suspend {job.id}")
    cluster.scontrol(f"release {job.id}")
    cluster.scontrol("update PartitionName=main MaxTime=600")
    cluster.scontrol(f"resume {job.id}")
    cluster.cancel(job)
    cluster.verify()
    cluster.wait_for_purge(job)
    for _ in range(6):
        cluster.cancel(*[cluster.start("-n2") for _ in range(3)])
    cluster.cancel(keeper)
    assert_all_free(cluster)


@stock_fails("it finds no free row for the resumed job, and forgets it")
def test_resume_on_top_of_another_job(make_cluster):
    cluster = make_cluster(small())
    first = cluster.start("-n4")
    cluster.scontrol(f"suspend {first.id}")
    second = cluster.start("-n4")
    cluster.scontrol(f"resume {first.id}")
    cluster.verify(forced_overlap=True)
    cluster.cancel(second)
    assert_waits(cluster, "-n4")
    assert_all_free(cluster)


@stock_fails("the expanded job's resources do not include its new node")
@pytest.mark.before("25.11")  # which dies of it, with any select plugin
def test_expansion(make_cluster, installation):
    # Before 24.11 Slurm lets a job grow only with slurmdbd.
    cluster = make_cluster(small("n[1-2]", scheduler=["permit_job_expansion"],
                                 accounting=installation.release < (24, 11)))
    grower = cluster.start("-w n1 -n4 -t10")
    donor = cluster.start(f"-w n2 -n4 -t10 --dependency=expand:{grower.id}")
    cluster.scontrol(f"update JobId={donor.id} NumNodes=0")
    cluster.scontrol(f"update JobId={grower.id} NumNodes=ALL")
    cluster.cancel(donor)
    assert cluster.job(grower)["NumCPUs"] == "8"
    assert_waits(cluster, "-n1")
    assert_holds(cluster, cluster.job(grower), nodes=2, cpus=8, charged_cpus=8, memory=800)
    assert_all_free(cluster)


def toggle_partition(cluster):
    cluster.scontrol("update PartitionName=main State=DOWN")
    cluster.scontrol("update PartitionName=main State=UP")


REBUILDS = {
    "partition-update": toggle_partition,
    "reconfigure": lambda cluster: cluster.reconfigure(),
    "restart": lambda cluster: cluster.restart(),
}


@stock_fails("it refills its rows first-fit, and forgets the jobs that no longer fit")
@pytest.mark.parametrize("rebuild", REBUILDS)
def test_rebuild_keeps_every_job_of_full_rows(make_cluster, rebuild):
    cluster = make_cluster(small("n[1-3]", "OverSubscribe=FORCE:4"))
    for _ in range(2):
        cluster.start("-N3 -n12")
    # These fit in the other two rows in the order that they start, but not in that of their ids.
    left, right, left_pair, right_pair = (
        cluster.submit(f"--hold -w {nodes} --ntasks-per-node=4")
        for nodes in ("n1", "n3", "n[1-2] -N2", "n[2-3] -N2"))
    for job in (left, left_pair, right_pair, right):
        cluster.scontrol(f"release {job}")
        cluster.wait_for_state(job, "RUNNING")

    REBUILDS[rebuild](cluster)
    assert_waits(cluster, "-n1")
    assert_all_free(cluster)


@pytest.mark.ours  # whether stock trips here depends on timing
def test_rebuilds_of_a_crowded_cluster(make_cluster):
    cluster = make_cluster(ClusterSpec([Nodes("c[1-40]", 2, 4, cloud=True)],
                                       {"main": "Nodes=ALL Default=YES OverSubscribe=FORCE:4"}))
    choose = random.Random(5)
    for _ in range(70):
        cluster.submit(f"-N{choose.randint(2, 8)} --ntasks-per-node={choose.choice([4, 8])} -t60")
    for rebuild in REBUILDS.values():
        cluster.wait_for_backfill()
        cluster.verify()
        running = {job.id: job.holdings for job in cluster.jobs().values() if job.is_running}
        assert len(running) > 25
        rebuild(cluster)
        jobs = cluster.jobs()
        assert {job: jobs[job].holdings for job in running} == running
    cluster.wait_for_backfill()


def test_partition_is_deleted_and_made_again(make_cluster):
    spec = small("n[1-2]")
    cluster = make_cluster(dataclasses.replace(
        spec, partitions={**spec.partitions, "side": "Nodes=ALL"}))
    bystander = cluster.start("-w n1 -n4")
    cluster.cancel(cluster.start("-p side -w n2 -n4 --gres=gpu:2"))
    cluster.scontrol("delete PartitionName=side")
    cluster.scontrol("create PartitionName=side Nodes=ALL")
    assert_holds(cluster, cluster.start("-p side -n4"), on="n2")
    assert_waits(cluster, "-p side -n1")
    assert cluster.job(bystander).is_running
    assert_all_free(cluster, "-p side")


def test_partition_vanishes_from_the_configuration_under_a_job(make_cluster):
    spec = small("n[1-2]")
    with_side = dataclasses.replace(spec, partitions={**spec.partitions, "side": "Nodes=ALL"})
    cluster = make_cluster(with_side)
    job = cluster.start("-p side -N2 -n8 --gres=gpu:1")
    cluster.reconfigure(spec)
    wait_for(lambda: not cluster.job(job).is_running, "slurmctld to end the job")
    cluster.reconfigure(with_side)
    assert_all_free(cluster, "-p side")


def test_partition_loses_nodes_under_a_job(make_cluster):
    spec = small("n[1-2]")
    cluster = make_cluster(dataclasses.replace(
        spec, partitions={**spec.partitions, "side": "Nodes=ALL"}))
    cluster.start("-p side -N2 -n8")
    cluster.scontrol("update PartitionName=side Nodes=n1")
    assert_waits(cluster, "-n1")
    assert_all_free(cluster)


def test_partition_starts_sharing_under_a_job(make_cluster):
    cluster = make_cluster(small())
    cluster.start("-n4")
    cluster.scontrol("update PartitionName=main OverSubscribe=FORCE:2")
    cluster.verify()
    assert_all_free(cluster)
    cluster.start("-n4")
    cluster.start("-n4")
    assert_waits(cluster, "-n1")


@stock_fails("it keeps one row, and forgets the job in the other")
def test_partition_stops_sharing_under_two_jobs(make_cluster):
    cluster = make_cluster(small(main="OverSubscribe=FORCE:2"))
    first, _ = cluster.start("-n4"), cluster.start("-n4")
    cluster.scontrol("update PartitionName=main OverSubscribe=NO")
    cluster.verify(forced_overlap=True)
    cluster.cancel(first)
    assert_waits(cluster, "-n1")
    assert_all_free(cluster)


def test_array_tasks_take_new_ids_as_they_start(make_cluster):
    cluster = make_cluster(small())

    def running():
        return [job for job in cluster.jobs().values() if job.is_running]

    cluster.submit("--array=1-5 -n2 --gres=gpu:1")
    for left in (5, 4, 3, 2, 1):
        wait_for(lambda: len(running()) == min(left, 2), "tasks to start")
        cluster.verify()
        task = running()[0]
        cluster.run(f"scancel {task['ArrayJobId']}_{task['ArrayTaskId']}")
        wait_for(lambda: task.id not in [job.id for job in running()], "the task to end")
    assert_all_free(cluster)


def test_job_is_chosen_but_over_a_limit(make_cluster):
    cluster = make_cluster(small(accounting=True, settings={"AccountingStorageEnforce": "limits"}))
    cluster.run("sacctmgr -i modify qos normal set GrpTRES=cpu=3")
    wait_for(lambda: "cpu=3(" in cluster.scontrol("show assoc_mgr flags=qos"), "the limit")
    # Only once it has a node does it turn out to take four CPUs.
    job = cluster.submit("--exclusive --gres=gpu:2")
    wait_for(lambda: "QOSGrp" in cluster.job(job)["Reason"], "the limit to hold the job")
    assert_holds(cluster, cluster.start("-n3 --gres=gpu:2"), cpus=3, gpus=2)


def test_other_component_of_a_heterogeneous_job_cannot_start(make_cluster):
    cluster = make_cluster(small("n[1-2]"))
    blocker = cluster.start("-w n2 -n4 -t10")
    job = cluster.submit("-w n1 -n4 --gres=gpu:2 -t5 : -w n2 -n4 -t5")
    cluster.wait_for_backfill()
    assert cluster.nodes()["n1"]["CPUAlloc"] == "0"
    cluster.cancel(blocker)
    cluster.wait_for_state(job, "RUNNING")
    assert_all_free(cluster)


def test_components_of_a_heterogeneous_job_do_not_fit_together(make_cluster):
    cluster = make_cluster(small("n[1-2]"))
    cluster.start("-w n2 -n4 -t10")
    # Each could start alone, so backfill starts the first and has to take it back.
    job = cluster.submit("-n3 --gres=gpu:1 -t5 : -n3 -t5")
    cluster.wait_for_backfill()
    assert not cluster.job(job + 1).is_running
    assert_all_free(cluster)


def test_requeued_job_starts_elsewhere_while_completing(make_cluster):
    # The epilog lasts until the test lets it go.
    epilog = '#!/bin/sh\nwhile [ -e "${0%/*}/linger" ]; do sleep 0.1; done\n'
    cluster = make_cluster(small("n[1-2]", settings={"Epilog": "{directory}/epilog"},
                                 files={"epilog": epilog}))
    job = cluster.submit("-n4 --requeue")
    [first] = cluster.wait_for_state(job, "RUNNING").nodes
    (cluster.directory / "linger").touch()
    cluster.scontrol(f"requeue {job}")
    cluster.wait_for_state(job, "COMPLETING")
    cluster.verify()
    # Slurm holds a job back while it completes, unless the node is given up.
    cluster.scontrol(f"update NodeName={first} State=DOWN Reason=test")
    cluster.wait_for_state(job, "PENDING", "RUNNING")
    cluster.hasten_requeued(job)
    assert cluster.wait_for_state(job, "RUNNING").nodes != [first]
    (cluster.directory / "linger").unlink()
    cluster.scontrol(f"update NodeName={first} State=RESUME")
    cluster.wait_for_state(cluster.submit(f"-w {first} -n4 --gres=gpu:2"), "RUNNING")
    assert_waits(cluster, "-n1")
    assert_all_free(cluster)


@pytest.mark.parametrize("lost", ["n1", "n2", "n3"])
def test_node_fails_under_a_job_that_survives_it(make_cluster, lost):
    cluster = make_cluster(small("n[1-3]"))
    job = cluster.start("-N3 -n12 --gres=gpu:1 --no-kill")
    cluster.scontrol(f"update NodeName={lost} State=DOWN Reason=test")
    assert lost not in cluster.job(job).nodes
    cluster.scontrol(f"update NodeName={lost} State=RESUME")
    cluster.wait_for_state(cluster.submit(f"-w {lost} -n4 --gres=gpu:2"), "RUNNING")
    assert_waits(cluster, "-n1")
    assert_all_free(cluster)


@pytest.mark.parametrize("rebuild", REBUILDS)
def test_job_shrinks_and_tables_are_rebuilt(make_cluster, rebuild):
    cluster = make_cluster(small("n[1-3]"))
    job = cluster.start("-N3 -n12 --gres=gpu:1")
    cluster.scontrol(f"update JobId={job.id} NodeList=n[1,3]")
    REBUILDS[rebuild](cluster)
    newcomer = cluster.wait_for_state(cluster.submit("-n4 --gres=gpu:2"), "RUNNING")
    assert_holds(cluster, newcomer, on="n2")
    assert_waits(cluster, "-n1")
    assert_all_free(cluster)


@pytest.mark.parametrize("old, new", [("n[2-3]", "n[1-3]"), ("n[1-4]", "n[2-4]")])
def test_node_indices_move(make_cluster, old, new):
    cluster = make_cluster(small(old))
    jobs = [cluster.start("-w n2 -n4 --gres=gpu:1"), cluster.start("-w n3 -n3 --gres=gpu:2")]
    cluster.restart(spec=small(new))
    assert [cluster.job(job).holdings for job in jobs] == [job.holdings for job in jobs]
    assert_waits(cluster, "-w n2 -n1")
    assert_waits(cluster, "-w n3 --gres=gpu:1")
    assert_holds(cluster, cluster.start("-w n3 -n1"), cpus=1)
    assert_all_free(cluster)


class TestRepeatedCallbacks:
    @pytest.fixture
    def cluster(self, make_cluster, injector):
        return make_cluster(small(), controller_environment=injector.environment)

    @stock_fails("it takes the memory and GPUs of the job that came after")
    def test_two_ends(self, cluster, injector):
        ended = cluster.start("-n4 --gres=gpu:2")
        cluster.cancel(ended)
        cluster.start("-n4 --gres=gpu:2")
        injector.call(ended.id, "select_g_job_fini")
        assert_waits(cluster, "-n1")
        assert_all_free(cluster)

    def test_end_with_no_start(self, cluster, injector):
        running = cluster.start("-n4 --gres=gpu:2")
        pending = cluster.submit("-n4 --gres=gpu:2")
        injector.call(pending, "select_g_job_fini")
        assert_waits(cluster, "-n1")
        cluster.cancel(running)
        cluster.wait_for_state(pending, "RUNNING")
        assert_all_free(cluster)

    @stock_fails("it tries to book the job again")
    def test_two_starts(self, cluster, injector):
        injector.call(cluster.start("-n2 --gres=gpu:1").id, "select_g_select_nodeinfo_set")
        cluster.start("-n2 --gres=gpu:1")
        assert_all_free(cluster)

    @stock_fails("it tries to put the job in a second row")
    def test_two_suspends_and_two_resumes(self, cluster, injector):
        job = cluster.start("-n4")
        cluster.scontrol(f"suspend {job.id}")
        other = cluster.start("-n4")
        injector.call(job.id, "select_g_job_suspend")
        assert_waits(cluster, "-n1")
        cluster.cancel(other)
        cluster.scontrol(f"resume {job.id}")
        injector.call(job.id, "select_g_job_resume")
        assert_waits(cluster, "-n1")
        assert_all_free(cluster)
