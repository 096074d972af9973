"""Upgrading Slurm, and the plugin with it, under running, suspended and pending jobs."""

import pytest

from harness import Cluster, ClusterSpec, Gpus, Nodes
from harness.waiting import wait_for_next_second
from probing import assert_holds
from test_switching import SPEC, assert_carries_on, fill, snapshot

pytestmark = [pytest.mark.upgrade, pytest.mark.ours]

# It ends when the test lets it, so that its first slurmstepd has to outlive the upgrade.
PATIENT = "echo started; until [ -e {0}/go ]; do sleep 0.2; done; echo ended"


@pytest.fixture
def cluster(request, clusters_in_use, earlier_installation, installation):
    assert earlier_installation.release < installation.release
    with Cluster(getattr(request, "param", SPEC), earlier_installation) as cluster:
        clusters_in_use.append(cluster)
        yield cluster


def upgrade_controller(cluster, installation):
    cluster.stop_controller()
    cluster.install(installation)
    cluster.start_controller()
    assert "for Slurm %d.%02d." % installation.release in cluster.log()


def slurmd_releases(cluster):
    return {tuple(map(int, node["Version"].split(".")[:2])) for node in cluster.nodes().values()}


def test_jobs_outlive_the_upgrade(cluster, installation):
    suspended, pending = fill(cluster)
    jobs = snapshot(cluster)
    upgrade_controller(cluster, installation)
    assert snapshot(cluster) == jobs
    cluster.verify()
    cluster.restart()
    assert slurmd_releases(cluster) == {installation.release}
    assert_carries_on(cluster, jobs, suspended, pending)


def test_batch_job_ends_well_after_the_upgrade(cluster, installation):
    job = cluster.submit("-w n1 --gres=gpu:2", PATIENT.format(cluster.directory))
    cluster.wait_for_output(job, "started")
    # The job's own PATH leads to the earlier Slurm, which a real upgrade would have replaced.
    waiting = cluster.submit("-w n1 --gres=gpu:b:1",
                             f"{installation.slurm_prefix}/bin/srun printenv CUDA_VISIBLE_DEVICES")
    upgrade_controller(cluster, installation)
    cluster.restart()
    assert cluster.job(waiting).state == "PENDING"
    (cluster.directory / "go").touch()
    cluster.wait_for_state(job, "COMPLETED")
    cluster.wait_for_state(waiting, "COMPLETED")
    assert (cluster.output(job), cluster.output(waiting)) == ("started\nended\n", "1\n")


def test_jobs_start_on_nodes_that_are_not_yet_upgraded(cluster, earlier_installation, installation):
    upgrade_controller(cluster, installation)
    job = cluster.submit("-N2 --gres=gpu:b:1", "printenv CUDA_VISIBLE_DEVICES; exec sleep 3600")
    assert cluster.wait_for_output(job, "\n") == "1\n"
    assert_holds(cluster, cluster.job(job), nodes=2, gpus=2)
    assert cluster.run("srun -N3 echo ran").stdout == "ran\n" * 3
    assert slurmd_releases(cluster) == {earlier_installation.release}


@pytest.mark.parametrize("cluster, gres", [
    (ClusterSpec([Nodes("n1", gpus=[Gpus(1, "a")], **{gres: 100})]), gres)
    for gres in ("shard", "mps")], indirect=["cluster"])
def test_a_shared_gpu_is_given_back_whole_after_the_upgrade(cluster, installation, gres):
    """22.05 saves no counts by device for a node, and 23.02 none for a job."""
    old = cluster.start(f"--gres={gres}:30")
    upgrade_controller(cluster, installation)
    cluster.restart()
    wait_for_next_second()
    new = cluster.start(f"--gres={gres}:70")
    assert new.holdings["n1"].count(gres) == 70
    assert cluster.run(f"srun --jobid={old.id} echo ran").stdout == "ran\n"
    cluster.cancel(old)
    cluster.cancel(new)
    assert cluster.start(f"--gres={gres}:100").holdings["n1"].count(gres) == 100
    assert "error: gres/" not in cluster.log()
