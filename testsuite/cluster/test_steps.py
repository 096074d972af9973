"""Real steps: tasks land on the right nodes, CPUs and GPUs."""

import collections
import os
import re

import pytest

from harness import ClusterSpec, Gpus, Nodes
from harness.hostlist import expand_numbers

GPUS = [Gpus(2, "a", [0]), Gpus(2, "b", [1])]
SPEC = ClusterSpec([Nodes("n[1-3]", threads=2, gpus=GPUS, shard=2)],
                   settings={"DebugFlags": "CPU_Bind"})


def each_task(cluster, options, words, environment=None):
    """What each task makes of these shell words, in the order of the ranks."""
    output = cluster.run(f"srun --label --immediate=15 {options} sh -c 'echo {words}'",
                         environment=environment).stdout
    tasks = sorted((int(rank), text.split()) for rank, text in re.findall(r"(\d+):(.*)", output))
    return [text for _, text in tasks]


def nodes_of_tasks(cluster, options, environment=None):
    return [node for node, in each_task(cluster, options, "$SLURMD_NODENAME", environment)]


@pytest.mark.parametrize("options, nodes", [
    ("-N2 --ntasks-per-node=3 -m block", "111222"),
    ("-N2 --ntasks-per-node=3 -m cyclic", "121212"),
    ("-N2 -n8 --ntasks-per-node=4 -m plane=2", "11221122"),
    ("-N2 -n4 -c8", "1122"),
    ("-N2 -n4 --exclusive -m block", "1122"),
    ("-N2 -n4 --exclusive -m block,Pack", "1112"),
])
def test_distribution(shared_cluster, options, nodes):
    found = nodes_of_tasks(shared_cluster(SPEC), f"-w n[1-2] {options}")
    assert found == [f"n{digit}" for digit in nodes]


def test_arbitrary_distribution(shared_cluster):
    wanted = ["n3", "n1", "n3", "n3", "n2", "n3"]
    assert nodes_of_tasks(shared_cluster(SPEC), f"-m arbitrary -n6 -w {','.join(wanted)}") == wanted


@pytest.mark.parametrize("parameter, most", [("", 2), (",CR_Pack_Nodes", 3)])
def test_packing_of_tasks(make_cluster, parameter, most):
    cluster = make_cluster(ClusterSpec(
        [Nodes("n[1-2]")], settings={"SelectTypeParameters": "CR_Core_Memory" + parameter}))
    assert nodes_of_tasks(cluster, "-N2 -n4 --exclusive").count("n1") == most


@pytest.mark.parametrize("options, tasks", [
    # In 22.05 a step wants whole cores for each such task, whichever plugin made the allocation.
    pytest.param("-n3 -c7", 3, marks=pytest.mark.since("23.02")),
    ("-n17", 17), ("-N1 -n18 --overcommit", 18), ("-n9 --ntasks-per-core=1", 9),
    ("-n5 -c2 --hint=nomultithread", 5), ("-N2 -n4 --ntasks-per-socket=1", 4),
    ("--gpus=2 --ntasks-per-gpu=2", 4), ("-N2 --gpus-per-node=2 --cpus-per-gpu=2", 2),
    ("-n5 --mem-per-cpu=4000", 5),
])
def test_every_task_launches(shared_cluster, options, tasks):
    assert len(nodes_of_tasks(shared_cluster(SPEC), options)) == tasks


@pytest.mark.parametrize("options", [
    "--gres=gpu:1", "--gres=gpu:b:2", "--gres=gpu:a:1,gpu:b:1", "-N2 --gpus-per-node=3",
    "-N3 --gpus=7", "--gres=shard:1"])
def test_step_sees_the_gpus_of_its_job(shared_cluster, options):
    cluster = shared_cluster(SPEC)
    cluster.start("-N3 --gres=gpu:a:1")
    script = "srun sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES'; echo end; exec sleep 600"
    job = cluster.wait_for_state(cluster.submit(options, script), "RUNNING")
    lines = [line.split() for line in cluster.wait_for_output(job, "end").splitlines()[:-1]]
    assert {node: set(expand_numbers(devices)) for node, devices in lines} == {
        node: holding.gpus | holding.shared_gpus for node, holding in job.holdings.items()}


@pytest.mark.parametrize("tasks, each", [(4, 1), (5, 2), (3, 3)])
def test_each_task_has_gpus_of_its_own(shared_cluster, tasks, each):
    found = each_task(shared_cluster(SPEC), f"-n{tasks} --gpus-per-task={each}",
                      "$SLURMD_NODENAME $CUDA_VISIBLE_DEVICES")
    held = collections.Counter((node, gpu) for node, gpus in found for gpu in gpus.split(","))
    assert [len(gpus.split(",")) for _, gpus in found] == [each] * tasks
    assert set(held.values()) == {1}


def test_step_gets_the_cores_of_its_job(make_cluster):
    cluster = make_cluster(SPEC)
    cluster.start("-N3 --ntasks-per-node=3")
    job = cluster.start("-w n[2-3] -N2 -n2 -c6 --gres=gpu:b:1")
    cluster.run(f"srun --jobid={job.id} -N2 -n2 -c6 true")
    for index, holding in enumerate(job.holdings.values()):
        bound = re.findall(rf"JobNode\[{index}\] Socket\[(\d)\] Core\[(\d)\]", cluster.log())
        assert {(int(socket), int(core)) for socket, core in bound} == {
            divmod(cpu // 2, 4) for cpu in holding.cpus}


def test_tasks_are_bound_to_the_cpus_of_their_job(make_cluster):
    assert {0, 1} <= os.sched_getaffinity(0), "this test needs the machine's first two CPUs"
    cluster = make_cluster(ClusterSpec([Nodes("n1", 1, 2)],
                                       settings={"TaskPlugin": "task/affinity"}))
    for job in [cluster.start("-n1"), cluster.start("-n1")]:
        status = cluster.run(f"srun --jobid={job.id} --cpu-bind=cores cat /proc/self/status").stdout
        allowed = re.search(r"Cpus_allowed_list:\s*(\S+)", status)[1]
        assert set(expand_numbers(allowed)) == job.holdings["n1"].cpus
