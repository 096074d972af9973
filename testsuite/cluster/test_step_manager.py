"""Jobs whose steps slurmstepd manages, and the MPI ports that slurmctld reserves for them."""

import pytest

from harness import ClusterSpec, Gpus, Nodes
from harness.hostlist import expand_numbers

pytestmark = pytest.mark.since("24.05")

SPEC = ClusterSpec([Nodes("n[1-2]", gpus=[Gpus(2)])],
                   settings={"PrologFlags": "Contain", "MpiParams": "ports=20000-20999"})


def port_count(job):
    return len(expand_numbers(job["ResvPorts"]))


@pytest.mark.parametrize("options, tasks", [
    ("-n2", 2), ("-N1 --ntasks-per-node=3", 3), ("-N1 -G2 --ntasks-per-gpu=3", 6)])
def test_a_job_gets_two_ports_a_task_and_one_more(shared_cluster, options, tasks):
    cluster = shared_cluster(SPEC)
    job = cluster.wait_for_state(cluster.submit(f"--stepmgr {options}"), "RUNNING")
    assert port_count(job) == 2 * tasks + 1


def test_ports_suffice_for_the_fullest_node(shared_cluster):
    cluster = shared_cluster(SPEC)
    job = cluster.wait_for_state(cluster.submit("--stepmgr -n9"), "RUNNING")
    assert port_count(job) > 2 * max(len(held.cpus) for held in job.holdings.values())


def test_a_waiting_job_starts_after_a_restart_and_runs_its_step(make_cluster):
    cluster = make_cluster(SPEC)
    holder = cluster.start("-N2 --exclusive")
    job = cluster.submit("--stepmgr -n2", "srun echo ran")
    cluster.restart()
    cluster.cancel(holder)
    cluster.wait_for_state(job, "COMPLETED")
    assert cluster.output(job).split() == ["ran", "ran"]
