"""The life of a job, with each callback of the select interface seen from outside."""

import re
import signal
from datetime import timedelta

import pytest

from harness import ClusterSpec, Gpus, Nodes, Refused, wait_for
from harness.cluster import parse_time
from probing import assert_holds, assert_waits, stock_fails

SPEC = ClusterSpec([Nodes("n[1-3]", gpus=[Gpus(2, "a")])])


def assert_starts_after(start, job):
    """Slurm rounds, and may leave a moment for the job's nodes to complete."""
    assert abs(start - parse_time(job["EndTime"])) <= timedelta(seconds=61)


@pytest.mark.ours
def test_our_plugin_is_the_one_that_decides(shared_cluster):
    assert "slurm-ledger" in shared_cluster(SPEC).log()


def test_figures(shared_cluster):
    cluster = shared_cluster(SPEC)
    job = cluster.start("-w n[1-2] -N2 --ntasks-per-node=3 --mem=1500 --gres=gpu:a:1")
    cluster.start("-w n2 -n5 --mem=500")
    cluster.verify()

    sinfo = cluster.run("sinfo -h -N -O NodeList,StateLong,CPUsState,AllocMem").stdout
    assert sinfo.split() == ["n1", "mixed", "3/5/0/8", "1500", "n2", "allocated", "8/0/0/8", "2000",
                             "n3", "idle", "0/8/0/8", "0"]
    squeue = cluster.run(f"squeue -h -j {job.id} -o '%T %D %C %N'").stdout
    assert squeue.split() == ["RUNNING", "2", "6", "n[1-2]"]
    assert re.match(r"cpu=3,mem=1500M", cluster.nodes()["n1"]["AllocTRES"])


def test_pending_job_starts_when_room_appears(shared_cluster):
    cluster = shared_cluster(SPEC)
    blocker = cluster.start("-n24")
    job = cluster.submit("-n2", "echo done")
    wait_for(lambda: cluster.job(job)["Reason"] == "Resources", "the job to be tested")
    cluster.cancel(blocker)
    cluster.wait_for_state(job, "COMPLETED")
    assert cluster.output(job) == "done\n"


def test_test_only_ignores_what_is_in_use_and_books_nothing(shared_cluster):
    cluster = shared_cluster(SPEC)
    assert "using 24 processors on nodes n[1-3]" in cluster.forecast("-n24 --gres=gpu:2")[1]
    cluster.start("-n24 --gres=gpu:2 -t10")
    assert "using 24 processors" in cluster.forecast("-n24 --gres=gpu:2")[1]
    with pytest.raises(Refused, match="configuration is not available"):
        cluster.forecast("--gres=gpu:3")


@pytest.mark.parametrize("request_, waits_for", [
    ("-N1 -n8", 0), ("-N2 -n16", 1), ("-N3 -n24", 2), ("-w n3 -n8", 2), ("-n17", 1),
    ("--gpus=3", 1), ("-N2 --mem=9000", 1)])
def test_will_run(shared_cluster, request_, waits_for):
    cluster = shared_cluster(SPEC)
    jobs = [cluster.start(f"-w n{n} -n7 --gres=gpu:2 --mem=8000 -t{n * 100}") for n in (1, 2, 3)]
    assert_starts_after(cluster.forecast(f"{request_} -t10")[0], jobs[waits_for])


@pytest.mark.parametrize("ending", [
    0, *(pytest.param(index, marks=stock_fails("it ends jobs in batches")) for index in (4, 6))])
def test_will_run_is_exact_among_jobs_that_end_close_together(shared_cluster, ending):
    cluster = shared_cluster(SPEC)
    jobs = [cluster.start(f"-w n1 -n1 -t{60 + 3 * index}") for index in range(8)]
    assert_starts_after(cluster.forecast(f"-w n1 -N1 -n{ending + 1} -t10")[0], jobs[ending])


def test_will_run_follows_a_changed_time_limit(shared_cluster):
    cluster = shared_cluster(SPEC)
    job = cluster.start("-n24 -t100")
    for minutes in (100, 300, 20) * 5:  # some of them within one second
        cluster.scontrol(f"update JobId={job.id} TimeLimit={minutes}")
        assert_starts_after(cluster.forecast("-n1 -t10")[0], cluster.job(job))


def test_backfill_plans_a_large_job_and_slips_a_short_one_in(shared_cluster):
    cluster = shared_cluster(SPEC)
    running = cluster.start("-N2 --exclusive -t60")
    large = cluster.submit("-N3 --exclusive -t60")
    long = cluster.submit("-N1 --exclusive -t120")
    short = cluster.submit("-N1 -n1 -t5")
    cluster.wait_for_state(short, "RUNNING")
    assert_starts_after(parse_time(cluster.job(large)["StartTime"]), running)
    assert cluster.job(long).state == "PENDING"


def test_suspended_job_lends_its_cores_and_keeps_the_rest(shared_cluster):
    cluster = shared_cluster(SPEC)
    job = cluster.start("-w n1 -n8 --mem=10000 --gres=gpu:1")
    cluster.scontrol(f"suspend {job.id}")
    cluster.verify()
    assert cluster.can_start("-w n1 -n8 --mem=6000 --gres=gpu:1")
    assert_waits(cluster, "-w n1 --mem=6001")
    assert_waits(cluster, "-w n1 --gres=gpu:2")
    cluster.scontrol(f"resume {job.id}")
    assert cluster.job(job).holdings == job.holdings
    assert_waits(cluster, "-w n1 -n1")


def test_job_is_cancelled_while_suspended(shared_cluster):
    cluster = shared_cluster(SPEC)
    job = cluster.start("-w n1 -n8 --mem=10000 --gres=gpu:2")
    cluster.scontrol(f"suspend {job.id}")
    cluster.start("-w n1 -n4")
    cluster.cancel(job)
    assert cluster.can_start("-w n1 -n4 --mem=15000 --gres=gpu:2")
    assert_waits(cluster, "-w n1 -N1 -n5")


@pytest.mark.parametrize("change, kept", [("NumNodes=1", 1), ("NodeList=n[2-3]", 2)])
def test_resize(shared_cluster, change, kept):
    cluster = shared_cluster(SPEC)
    job = cluster.start("-N3 -n24 --gres=gpu:2 --mem=9000")
    cluster.scontrol(f"update JobId={job.id} {change}")
    assert_holds(cluster, cluster.job(job), nodes=kept, cpus=8 * kept, gpus=2 * kept,
                 charged_cpus=8 * kept)
    cluster.wait_for_state(cluster.submit(f"-N{3 - kept} --exclusive --gres=gpu:2 --mem=9000"),
                           "RUNNING")
    assert_waits(cluster, "-n1")
    assert len(cluster.run(f"srun --jobid={job.id} -N{kept} -n{kept} echo ran").stdout.split()) \
        == kept


@pytest.mark.parametrize("request_, kept, gpus", [
    ("--gres=gpu:1", "n1", 1), ("--gres=gpu:1", "n2", 1), ("--gres=gpu:1", "n3", 1),
    ("--gres=gpu:1 --exclusive", "n1", 2), ("--gres=gpu:1 --exclusive", "n3", 2)])
def test_resize_takes_all_of_one_type_of_gpu(make_cluster, request_, kept, gpus):
    cluster = make_cluster(ClusterSpec([
        Nodes("n1", gpus=[Gpus(2, "a")]), Nodes("n2", gpus=[Gpus(2, "b")]),
        Nodes("n3", gpus=[Gpus(1, "a"), Gpus(1, "c")])]))
    job = cluster.start(f"-N3 {request_}")
    cluster.scontrol(f"update JobId={job.id} NodeList={kept}")
    for _ in ("now", "after a restart"):
        assert_holds(cluster, cluster.job(job), on=kept, gpus=gpus)
        wait_for(lambda: cluster.can_start("-N2 --gres=gpu:2"), "the other nodes to be free")
        assert_waits(cluster, "-N3 --gres=gpu:2")
        cluster.verify()
        cluster.restart()


@pytest.mark.parametrize("kept", ["n1", "n[1,3]"])
@pytest.mark.parametrize("request_", [
    "-N3 --gres=gpu:a:1", "-N3 --gres=shard:2",
    pytest.param("--gpus=6", marks=stock_fails("slurmctld frees a step's two GPU types twice"))])
def test_resize_under_a_step(make_cluster, request_, kept):
    cluster = make_cluster(ClusterSpec([
        Nodes("n[1-3]", gpus=[Gpus(1, "a", [0]), Gpus(1, "b", [1])], shard=2)]))
    job = cluster.submit(request_, "srun sh -c 'echo running; exec sleep 3600' & exec sleep 3600")
    wait_for(lambda: cluster.output(job).count("running") == 3, "the step")
    cluster.scontrol(f"update JobId={job} NodeList={kept}")
    assert_holds(cluster, cluster.job(job), on=kept)
    cluster.cancel_all()
    wait_for(lambda: cluster.can_start("--gpus=6"), "every GPU to be free")


@pytest.mark.before("25.11")  # which dies of it, with any select plugin
def test_expand_onto_a_shared_node_and_a_new_one(make_cluster, installation):
    cluster = make_cluster(ClusterSpec([Nodes("n[1-2]")], scheduler=["permit_job_expansion"],
                                       accounting=installation.release < (24, 11)))
    grower = cluster.start("-w n1 -n3 -t10")
    donor = cluster.start(f"-N2 --ntasks-per-node=2 -t10 --dependency=expand:{grower.id}")
    cluster.scontrol(f"update JobId={donor.id} NumNodes=0")
    cluster.scontrol(f"update JobId={grower.id} NumNodes=ALL")
    cluster.cancel(donor)
    assert_holds(cluster, cluster.job(grower), per_node={"n1": {"cpus": 5}, "n2": {"cpus": 2}})
    assert cluster.can_start("-n9")
    assert_waits(cluster, "-n10")


def crash(cluster):
    # State is saved within seconds of a change, and at once on the way down.
    cluster.restart()
    cluster.restart(signal.SIGKILL)


@pytest.mark.parametrize("disturbance", [lambda c: c.reconfigure(), lambda c: c.restart(), crash],
                         ids=["reconfigure", "restart", "SIGKILL"])
def test_jobs_survive(make_cluster, disturbance):
    cluster = make_cluster(SPEC)
    suspended = cluster.start("-w n1 -n8 --mem=9000")
    cluster.scontrol(f"suspend {suspended.id}")
    cluster.start("-w n[2-3] -n16 --gres=gpu:1")
    cluster.start("-w n1 -n5 --gres=gpu:2")
    pending = cluster.submit("-N3 --exclusive")
    before = {job.id: (job.state, job.holdings) for job in cluster.jobs().values()}

    for _ in range(2):
        disturbance(cluster)
        assert {job.id: (job.state, job.holdings) for job in cluster.jobs().values()} == before
        cluster.verify()
    cluster.scontrol(f"hold {pending}")
    assert cluster.can_start("-n3")
    assert_waits(cluster, "-n4")
    assert_waits(cluster, "--mem=7000")
    assert_waits(cluster, "--gres=gpu:1")
    cluster.cancel(*(job for job in before if job != pending))
    cluster.scontrol(f"release {pending}")
    cluster.wait_for_state(pending, "RUNNING")


def test_array(shared_cluster):
    cluster = shared_cluster(SPEC)
    array = cluster.submit("--array=1-7 -c3 --gres=gpu:1")

    def tasks():
        return [job for job in cluster.jobs().values()
                if job.is_running and job["ArrayJobId"] == str(array)]

    wait_for(lambda: len(tasks()) == 6, "a task on each GPU")
    for task in tasks():
        assert_holds(cluster, task, cpus=3, gpus=1)


def test_heterogeneous_job(shared_cluster):
    cluster = shared_cluster(SPEC)
    leader = cluster.submit("-N1 -c4 --gres=gpu:2 --mem=1000 : -N2 -n12 --mem=1200")
    assert_holds(cluster, cluster.wait_for_state(leader, "RUNNING"), cpus=4, gpus=2, memory=1000)
    assert_holds(cluster, cluster.wait_for_state(leader + 1, "RUNNING"), cpus=12, memory=2400)


DYNAMIC = ClusterSpec([Nodes("n1"), Nodes("c1", cloud=True)],
                      settings={"MaxNodeCount": "8", "TreeWidth": "65533"})


def create_node(cluster, name, sockets, cores):
    cluster.scontrol(f"create NodeName={name} CPUs={sockets * cores} Sockets={sockets} "
                     f"CoresPerSocket={cores} RealMemory=4000 State=CLOUD")


def nodes_given(cluster, options):
    job = cluster.submit(options)
    return cluster.wait_for_state(job, "CONFIGURING", timeout=20).nodes


def test_cloud_and_dynamic_nodes(make_cluster):
    cluster = make_cluster(DYNAMIC)
    cluster.start("-w n1 -n8")
    assert nodes_given(cluster, "-n8") == ["c1"]
    create_node(cluster, "d1", 1, 2)
    create_node(cluster, "d2", 1, 12)
    assert nodes_given(cluster, "-c10") == ["d2"]
    cluster.scontrol("delete NodeName=d1")
    assert nodes_given(cluster, "-c2") == ["d2"]
    assert_waits(cluster, "-n1")


# Later, slurmctld offers such a node to no select plugin until it is reconfigured.
@pytest.mark.before("23.02")
def test_new_node_takes_the_index_of_a_deleted_one(make_cluster):
    cluster = make_cluster(DYNAMIC)
    create_node(cluster, "d1", 1, 2)
    create_node(cluster, "d2", 1, 10)
    assert nodes_given(cluster, "-c10") == ["d2"]
    cluster.scontrol("delete NodeName=d1")
    create_node(cluster, "d3", 2, 6)
    assert nodes_given(cluster, "-c12") == ["d3"]
