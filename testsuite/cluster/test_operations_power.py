"""A job that waits for a node that never boots."""

import json
import time
from dataclasses import replace

import pytest

from harness import ClusterSpec, Nodes, Select, wait_for
from harness.preload import build_preload

# The test plays the part of the power switch: it starts a node's slurmd, or never does.
NEVER = "60000"


def cloud_spec(timeout, awake=True, weight=1, parameters="power_save_min_interval=0"):
    clouds = [Nodes(f"c{n}", 1, 1, cloud=True, extra=f"Port={18000 + n} Weight={weight}")
              for n in (1, 2)]
    return ClusterSpec(
        [*clouds, Nodes("n1", 1, 1, extra="Weight=1" if weight else "Weight=9")] if awake
        else clouds,
        settings={"ResumeTimeout": timeout, "SuspendTimeout": "1",
                  "SlurmctldParameters": f"power_save_interval=1,{parameters}"})


def sledger(cluster, arguments):
    result = cluster.run(f"sledger --json {arguments}", check=False)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def state(cluster, node):
    return cluster.nodes()[node].fields["State"]


def wait_for_node(cluster, node, word):
    wait_for(lambda: word in state(cluster, node), f"{node} to be {word}")


def power_on(cluster, node):
    (cluster.directory / "spool" / node).mkdir(exist_ok=True)
    return cluster.sandbox.spawn(["slurmd", "-D", "-b", "-N", node], cluster.environment,
                                 cluster.directory / f"log/slurmd-{node}.out")


def fail_to_resume(cluster, node):
    """Ends with the node back in service, as a ResumeFailProgram would leave it."""
    job = cluster.submit("")
    assert cluster.wait_for_state(job, "CONFIGURING").nodes == [node]
    wait_for(lambda: f"node {node} not resumed by ResumeTimeout" in cluster.log(), "the timeout")
    cluster.cancel(job)
    cluster.scontrol(f"update nodename={node} state=resume")
    cluster.scontrol(f"update nodename={node} state=power_down")  # Clears NOT_RESPONDING.
    wait_for(lambda: set(state(cluster, node).split("+")) == {"IDLE", "CLOUD", "POWERED_DOWN"},
             f"{node} to be in service")


def next_node(cluster):
    return cluster.wait_for_state(cluster.submit(""), "CONFIGURING").nodes


def strand(cluster, options=""):
    """Returns a job that waits for c1 while n1 is idle."""
    blocker = cluster.start("-w n1")
    job = cluster.submit(options, "echo ran on $SLURMD_NODENAME; exec sleep 3600")
    wait_for_node(cluster, "c1", "POWERING_UP")
    cluster.cancel(blocker)
    return job


def boots(cluster):
    return {node["name"]: node for node in sledger(cluster, "power")["nodes"]}


def test_stock_gives_the_next_job_the_node_that_just_failed(make_cluster):
    cluster = make_cluster(cloud_spec("2", awake=False), Select.CONS_TRES)
    fail_to_resume(cluster, "c1")
    assert next_node(cluster) == ["c1"]


def test_stock_leaves_a_job_waiting_beside_an_idle_node(make_cluster):
    cluster = make_cluster(cloud_spec(NEVER), Select.CONS_TRES)
    job = strand(cluster)
    later = cluster.wait_for_state(cluster.submit("", "true"), "COMPLETED")
    assert later.nodes == ["n1"]
    assert cluster.job(job).state == "CONFIGURING"


@pytest.mark.ours
@pytest.mark.parametrize("weight", [1, 0])
def test_rescue_moves_a_waiting_job_and_keeps_its_priority(make_cluster, weight):
    cluster = make_cluster(cloud_spec(NEVER, weight=weight))
    job = strand(cluster)
    priority = cluster.job(job)["Priority"]

    assert sledger(cluster, "rescue --after=3600")["jobs"] == []
    [planned] = sledger(cluster, "rescue --dry-run")["jobs"]
    assert (planned["outcome"], planned["booting"], planned["nodes"]) == (
        "would_move", ["c1"], ["n1"])
    assert cluster.job(job)["Restarts"] == "0"

    [done] = sledger(cluster, "rescue")["jobs"]
    assert (done["job_id"], done["outcome"], done["nodes"]) == (job, "moved", ["n1"])
    wait_for(lambda: (cluster.directory / f"output/{job}").exists() and cluster.output(job),
             "the job's output")
    assert cluster.output(job) == "ran on n1\n"
    assert cluster.job(job)["Priority"] == priority

    assert sledger(cluster, "rescue")["jobs"] == []
    assert (cluster.job(job).state, cluster.job(job)["Restarts"]) == ("RUNNING", "1")


def rescue_with_fault(cluster, fault):
    """`fault` is one of the macros of disturb_updates.c."""
    library = build_preload("disturb_updates.c", cluster.directory, f"-D{fault}",
                            f"-I{cluster.installation.slurm_prefix}/include")
    preloads = f"{cluster.environment.get('LD_PRELOAD', '')} {library}"
    result = cluster.run("sledger --json rescue", check=False, environment={"LD_PRELOAD": preloads})
    [attempt] = json.loads(result.stdout)["jobs"]
    return attempt


@pytest.mark.ours
def test_rescue_is_not_overtaken_by_the_scheduler(make_cluster):
    cluster = make_cluster(cloud_spec(NEVER, weight=0))
    job = strand(cluster)
    priority = cluster.job(job)["Priority"]
    began = time.monotonic()
    done = rescue_with_fault(cluster, "SLOW")
    assert time.monotonic() - began > 12, "the four changes were not slowed"
    assert (done["outcome"], done["nodes"]) == ("moved", ["n1"])
    assert cluster.job(job)["Priority"] == priority


@pytest.mark.ours
def test_a_rescue_that_fails_leaves_no_job_held(make_cluster):
    cluster = make_cluster(cloud_spec(NEVER))
    job = strand(cluster)
    failed = rescue_with_fault(cluster, "ONLY_RELEASE")
    assert failed["outcome"] == "failed"
    assert cluster.job(job)["Restarts"] == "1"
    assert cluster.job(job)["Priority"] != "0"


@pytest.mark.ours
def test_rescue_leaves_jobs_that_it_cannot_help(make_cluster):
    cluster = make_cluster(cloud_spec(NEVER, parameters="cloud_dns"), Select.CONS_TRES)
    cluster.start("-w n1")
    jobs = [cluster.submit("--no-requeue"), cluster.submit("")]
    for job in jobs:
        cluster.wait_for_state(job, "CONFIGURING")
    assert {entry["job_id"]: (entry["outcome"], entry["detail"])
            for entry in sledger(cluster, "rescue")["jobs"]} == {
        jobs[0]: ("left", "it may not be requeued"),
        jobs[1]: ("left", "too few nodes that suit it are free")}
    assert [cluster.job(job)["Restarts"] for job in jobs] == ["0", "0"]


@pytest.mark.ours
@pytest.mark.before("23.11")
def test_rescue_makes_no_move_that_stock_could_not_launch(make_cluster):
    cluster = make_cluster(cloud_spec(NEVER), Select.CONS_TRES)
    job = strand(cluster)
    [left] = sledger(cluster, "rescue")["jobs"]
    assert left["detail"].startswith("too few cloud nodes are free")
    assert cluster.job(job)["Restarts"] == "0"


@pytest.mark.ours
def test_watching_moves_one_task_of_an_array_and_not_the_other(make_cluster):
    cluster = make_cluster(cloud_spec(NEVER, parameters="cloud_dns"), Select.CONS_TRES)
    blocker = cluster.submit("-w n1")
    cluster.wait_for_state(blocker, "RUNNING")
    cluster.submit("--array=1-2")
    wait_for_node(cluster, "c2", "POWERING_UP")
    watcher = cluster.sandbox.spawn(["sledger", "rescue", "--watch", "--interval=1"],
                                    cluster.environment, cluster.directory / "log/watch.log")
    cluster.cancel(blocker)
    wait_for(lambda: "moved to n1" in cluster.log("watch"), "the move")
    assert watcher.stop() == 0
    assert sorted((job.state, job["Restarts"]) for job in cluster.jobs().values()
                  if job.id != blocker) == [("CONFIGURING", "0"), ("RUNNING", "1")]


@pytest.mark.ours
def test_a_node_that_failed_to_resume_is_taken_last_even_after_a_restart(make_cluster):
    cluster = make_cluster(cloud_spec("3", awake=False))
    fail_to_resume(cluster, "c1")
    wait_for(lambda: boots(cluster), "the record")
    assert boots(cluster)["c1"]["never"] == 1
    cluster.restart(spec=cloud_spec(NEVER, awake=False))
    wait_for(lambda: "on nodes c2" in cluster.forecast("")[1], "the records to be read")
    assert next_node(cluster) == ["c2"]
    assert next_node(cluster) == ["c1"]


@pytest.mark.ours
def test_a_cleared_node_is_trusted_again(make_cluster):
    cluster = make_cluster(cloud_spec("3", awake=False))
    fail_to_resume(cluster, "c1")
    wait_for(lambda: boots(cluster), "the record")
    assert sledger(cluster, "health --clear c1") == {"cleared": ["c1"]}
    assert sledger(cluster, "health") == {"nodes": []}
    wait_for(lambda: "c1" not in (cluster.directory / "state/ledger/health").read_text(),
             "slurmctld to forget")
    wait_for(lambda: "on nodes c1" in cluster.forecast("")[1], "c1 to be first again")


@pytest.mark.ours
def test_power_shows_a_late_answer_and_a_good_boot_ends_the_suspicion(make_cluster):
    cluster = make_cluster(cloud_spec("2", awake=False))
    cluster.scontrol("update nodename=c1 state=power_up")
    wait_for(lambda: boots(cluster), "the failure")
    slurmd = power_on(cluster, "c1")
    wait_for(lambda: boots(cluster)["c1"]["late"], "the late answer")
    late = boots(cluster)["c1"]
    assert (late["in_time"], late["never"], late["resume_timeout"]) == (0, 0, 2)
    assert late["covering_timeout"] > late["slowest_seconds"] > 2
    assert f"ResumeTimeout={late['covering_timeout']} would" in cluster.run(
        "sledger power", check=False).stdout
    assert sledger(cluster, "health c1")["nodes"][0]["suspicion"] == 1

    cluster.scontrol("update nodename=c1 state=power_down_force")
    slurmd.stop()
    wait_for_node(cluster, "c1", "POWERED_DOWN")  # 23.02 can hang if it is stopped before that.
    cluster.restart(spec=cloud_spec(NEVER, awake=False))
    cluster.scontrol("update nodename=c1 state=power_up")
    wait_for_node(cluster, "c1", "POWERING_UP")
    seen = time.monotonic() + 2  # A boot that is over between two looks is not timed.
    wait_for(lambda: time.monotonic() > seen, "the boot to have lasted two seconds")
    power_on(cluster, "c1")
    wait_for(lambda: boots(cluster)["c1"]["in_time"], "the good boot")
    assert sledger(cluster, "health c1")["nodes"][0]["suspicion"] == 0


@pytest.mark.ours
def test_a_damaged_record_is_set_aside_with_one_warning(make_cluster):
    spec = cloud_spec("2", awake=False)
    cluster = make_cluster(spec)
    cluster.stop()
    directory = cluster.directory / "elsewhere"
    directory.mkdir()
    (directory / "health").write_text("slurm-ledger health 1 0\nc1 17")
    cluster.configure(replace(spec, ledger={"StateDir": str(directory)}))
    cluster.resume()
    cluster.scontrol("update nodename=c1 state=power_up")
    wait_for(lambda: (directory / "health.damaged").exists() and boots(cluster), "a new record")
    assert (directory / "health.damaged").read_text().endswith("c1 17")
    assert cluster.log().count("is damaged") == 1
