"""Fails each allocation of each callback in turn. slurmctld must stay up, and its books right."""

import dataclasses
import itertools
import signal
import struct

import pytest

from harness import ClusterSpec, Gpus, Nodes, Refused, wait_for
from harness.preload import build_preload

pytestmark = pytest.mark.ours

SPEC = ClusterSpec([Nodes("n[1-2]", sockets=1, cores=4, gpus=[Gpus(2, "a")])],
                   scheduler=["bf_interval=-1"], ledger={"Audit": None, "SnapshotInterval": "0"})
GPU_JOB = "-N2 --ntasks-per-node=1 --gpus-per-task=a:1 -t10"
PLAN = struct.Struct("qq64s")


class FailMalloc:
    def __init__(self, directory):
        self.file = directory / "plan"
        self.file.write_bytes(bytes(PLAN.size))
        self.environment = {"LD_PRELOAD": build_preload("fail_malloc.cpp", directory),
                            "FAIL_MALLOC_FILE": str(self.file)}

    def arm(self, callback, successes=0, failures=1):
        with self.file.open("r+b") as file:
            file.write(PLAN.pack(successes, failures, f"select_p_{callback}".encode()))

    def disarm(self):
        """Returns whether every planned failure has happened."""
        failures_left = PLAN.unpack(self.file.read_bytes())[1]
        self.arm("", failures=0)
        return failures_left == 0

    def each_allocation(self, callback, action):
        """Yields what the action returned, with each allocation failing in turn."""
        for successes in itertools.count():
            self.arm(callback, successes)
            outcome = action()
            struck = self.disarm()
            yield outcome
            if not struck:
                assert successes > 0, f"nothing was allocated in {callback}"
                return


@pytest.fixture
def failer(tmp_path):
    return FailMalloc(tmp_path)


@pytest.fixture
def starving(make_cluster, failer):
    def make(spec=SPEC):
        cluster = make_cluster(spec, controller_environment=failer.environment)
        cluster.tolerated = "ledger fault: .*(bad_alloc|no memory to start)"
        return cluster

    return make


def in_use(cluster):
    """Read from the ledger, and from Slurm's GRES accounts."""
    return {name: (node["CPUAlloc"], node["AllocMem"], node.used("gpu"))
            for name, node in cluster.nodes().items()}


def or_refused(attempt):
    try:
        return attempt()
    except Refused:
        return None


def test_starting_a_job(starving, failer):
    cluster = starving()
    expected = cluster.start(GPU_JOB)
    used = in_use(cluster)
    cluster.cancel(expected)
    for job in failer.each_allocation("select_nodeinfo_set", lambda: cluster.start(GPU_JOB)):
        assert (job.holdings, in_use(cluster)) == (expected.holdings, used)
        cluster.cancel(job)


def test_ending_a_job(starving, failer):
    cluster = starving()
    idle = in_use(cluster)
    for _ in failer.each_allocation("job_fini", lambda: cluster.cancel(cluster.start(GPU_JOB))):
        assert in_use(cluster) == idle


def test_placing_a_job(starving, failer):
    cluster = starving()
    cluster.start("-w n1 -n1")
    expected = cluster.start(GPU_JOB)
    cluster.cancel(expected)
    before = in_use(cluster)
    for job in failer.each_allocation("job_test",
                                      lambda: or_refused(lambda: cluster.start(GPU_JOB))):
        if job:
            assert job.holdings == expected.holdings
            cluster.cancel(job)
        assert in_use(cluster) == before


def test_forecasting_with_victims(starving, failer):
    cluster = starving(dataclasses.replace(
        SPEC, partitions={"low": "Nodes=ALL Default=YES", "high": "Nodes=ALL PriorityTier=2"},
        settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}))
    victim = cluster.start("-w n1 -n4 -t10")
    cluster.start("-p high -w n2 -n4 -t10")
    for answer in failer.each_allocation(
            "job_test", lambda: or_refused(lambda: cluster.forecast("-p high -n4")[1])):
        assert answer is None or f"Preempts: {victim.id}" in answer
    assert answer, "the last try lacked no memory"


def test_shrinking_a_job(starving, failer):
    cluster = starving()

    def shrunk():
        job = cluster.start(GPU_JOB)
        cluster.scontrol(f"update JobId={job.id} NodeList=n2")
        outcome = cluster.job(job).holdings, in_use(cluster)
        cluster.cancel(job)
        return outcome

    expected = shrunk()
    for outcome in failer.each_allocation("job_resized", shrunk):
        assert outcome == expected


@pytest.mark.before("25.11")  # which dies of it, with any select plugin
def test_expanding_a_job(starving, failer, installation):
    cluster = starving(dataclasses.replace(SPEC, scheduler=["permit_job_expansion"],
                                           accounting=installation.release < (24, 11)))

    def grown():
        grower = cluster.start("-w n1 -n1 -t10")
        donor = cluster.start(f"-N2 -t10 --dependency=expand:{grower.id}")
        cluster.scontrol(f"update JobId={donor.id} NumNodes=0")
        cluster.scontrol(f"update JobId={grower.id} NumNodes=ALL")
        outcome = cluster.job(grower).holdings, in_use(cluster)
        cluster.cancel_all()
        return outcome

    expected = grown()
    for outcome in failer.each_allocation("job_expand", grown):
        assert outcome == expected


@pytest.mark.since("26.05")
def test_reducing_a_job_s_memory(starving, failer):
    cluster = starving(dataclasses.replace(SPEC, settings={"PrologFlags": "Contain"}))

    def reduced():
        job = cluster.wait_for_state(cluster.submit("-w n1 --mem=600"), "RUNNING")
        cluster.scontrol(f"update JobId={job.id} MinMemoryNode=300")
        wait_for(lambda: in_use(cluster)["n1"][1] == "300", "the memory to be released")
        return job

    for job in failer.each_allocation("job_mem_reduce", reduced):
        cluster.verify()
        cluster.cancel(job)


@pytest.mark.parametrize("verb, cpus", [("suspend", "0"), ("resume", "1")])
def test_suspending_and_resuming_need_no_memory(starving, failer, verb, cpus):
    cluster = starving()
    job = cluster.start("-w n1 -n1")
    failer.arm(f"job_{verb}")
    for step in dict.fromkeys(["suspend", verb]):
        cluster.scontrol(f"{step} {job.id}")
    assert not failer.disarm()
    assert cluster.nodes()["n1"]["CPUAlloc"] == cpus


def test_showing_the_nodes(starving, failer):
    cluster = starving()

    def shown():
        job = cluster.start(GPU_JOB)
        in_use(cluster)
        return job

    for job in failer.each_allocation("select_nodeinfo_set_all", shown):
        cluster.verify()
        cluster.cancel(job)


@pytest.mark.before("23.11")
def test_placing_a_reservation(starving, failer):
    cluster = starving()
    create = "scontrol create reservation=r users=root start=now duration=10 nodecnt=1 corecnt=2"
    for result in failer.each_allocation("resv_test", lambda: cluster.run(create, check=False)):
        if result.returncode == 0:
            assert "CoreCnt=2 " in cluster.scontrol("show reservation r")
            cluster.scontrol("delete reservation=r")
    assert result.returncode == 0, "the last try lacked no memory"


@pytest.mark.parametrize("callback", ["node_init", "reconfigure", "select_nodeinfo_set"])
def test_loading_the_saved_jobs(starving, failer, callback):
    cluster = starving(dataclasses.replace(
        SPEC, nodes=[Nodes("n1", sockets=1, cores=2, gpus=[Gpus(1)], cloud=True)],
        settings={"ResumeRate": "1", "SlurmdTimeout": "0"}))
    cluster.wait_for_state(cluster.submit("--gpus=1"), "CONFIGURING")
    # 23.02 can die if it is stopped while it wakes a node.
    wait_for(lambda: "POWERING_UP" in cluster.nodes()["n1"].fields["State"], "n1 to wake")
    cluster.restart()
    before = in_use(cluster)

    def start_again():
        cluster.stop_controller(signal.SIGKILL)
        cluster.start_controller()

    for _ in failer.each_allocation(callback, start_again):
        assert in_use(cluster) == before


@pytest.mark.before("23.02")
def test_a_node_s_registration(starving, failer):
    cluster = starving()
    cluster.start(GPU_JOB)
    before = in_use(cluster)
    for _ in failer.each_allocation("update_node_config", cluster.restart):
        assert in_use(cluster) == before


def test_a_job_outlasts_a_spell_with_no_memory_at_all(starving, failer):
    cluster = starving()
    holder = cluster.start("-N2 --exclusive")
    waiting = cluster.submit(GPU_JOB)
    failer.arm("job_fini", failures=1_000_000)
    cluster.cancel(holder)
    assert cluster.wait_for_state(waiting, "RUNNING").holdings["n1"].gpus == {0}
    assert "could not release a job" in cluster.log()


@pytest.mark.parametrize("callback", ["job_test", "select_nodeinfo_set"])
def test_jobs_wait_while_memory_stays_short(starving, failer, callback):
    cluster = starving()
    holder = cluster.start("-N2 --exclusive")
    earlier = cluster.submit(GPU_JOB)
    failer.arm(callback, failures=1_000_000)
    later = cluster.submit(GPU_JOB)
    cluster.cancel(holder)
    faults = cluster.log().count("ledger fault")
    wait_for(lambda: cluster.log().count("ledger fault") > faults + 4, "more tries")
    for job in map(cluster.job, (earlier, later)):
        assert job.state == "PENDING" and job["Priority"] != "0"
    failer.disarm()
    for job in (earlier, later):
        assert len(cluster.wait_for_state(job, "RUNNING").holdings["n2"].gpus) == 1


def test_a_job_never_starts_with_a_part_of_its_gpus(starving, failer):
    cluster = starving()
    for job in failer.each_allocation("select_nodeinfo_set", lambda: cluster.start("-N2 -G4")):
        assert [len(held.gpus) for held in job.holdings.values()] == [2, 2]
        cluster.cancel(job)
