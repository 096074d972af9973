"""Wide jobs on hundreds of nodes, where a search that gives up does harm that small tests miss."""

import dataclasses
import json
import random
import re

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for
from harness.hostlist import expand_names

PREEMPTION = {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}
TIERS = {"low": "Nodes=ALL PriorityTier=1 PreemptMode=CANCEL",
         "main": "Nodes=ALL Default=YES PriorityTier=2 PreemptMode=OFF"}
BOUND = "--gres-flags=enforce-binding"
QUARTER_NODE = "--gres=gpu:2 -c24"


def two_socket_nodes(names, extra=""):
    gpus = [Gpus(4, sockets=[socket]) for socket in (0, 1)]
    return Nodes(names, 2, 48, memory=512_000, gpus=gpus, extra=extra, cloud=True)


def eight_socket_nodes(names, extra=""):
    """They have as many CPUs as the others, but only 12 beside each GPU."""
    gpus = [Gpus(1, sockets=[socket]) for socket in (0, 2, 4, 6)]
    return Nodes(names, 8, 12, memory=512_000, gpus=gpus, extra=extra, cloud=True)


def large(nodes, settings=None, **rest):
    """An audit at each of thousands of starts would take minutes. The nodes stay asleep."""
    return ClusterSpec(nodes, scheduler=["default_queue_depth=10000"], ledger={"Audit": None},
                       settings={"MaxArraySize": "10000", "SlurmdTimeout": "0", "ResumeRate": "1",
                                 **(settings or {})}, **rest)


def stretches(length, every, end):
    return [f"{first}-{first + length - 1}" for first in range(1, end, every)]


def groups_of(size, end, prefix):
    return {f"{prefix}{index}": f"Nodes=n[{numbers}]"
            for index, numbers in enumerate(stretches(size, size, end))}


def count_placed(cluster, partition):
    return len(cluster.run(f"squeue -h -r -p {partition} -t CF,R -o %i").stdout.split())


def fill(cluster, partition, count, options):
    cluster.submit(f"-p {partition} --array=1-{count} -t600 {options}")
    wait_for(lambda: count_placed(cluster, partition) == count, f"{count} jobs to start")


def start(cluster, options):
    return cluster.wait_for_state(cluster.submit(f"-t60 {options}"), "CONFIGURING")


def victims_of(cluster, options):
    before = count_placed(cluster, "low")
    job = start(cluster, options)
    return job, before - count_placed(cluster, "low")


def assert_bound(job, nodes, gpus):
    """Each socket of a two-socket node has either both CPUs and GPUs of the job, or neither."""
    assert sum(len(holding.gpus) for holding in job.holdings.values()) == gpus
    for name, holding in job.holdings.items():
        assert name in nodes.each_name
        assert set(map(nodes.socket_of, holding.cpus)) == {gpu // 4 for gpu in holding.gpus}


@pytest.mark.parametrize("options", ["--gpus=40 -n40 -c8 --ntasks-per-socket=2",
                                     "--gpus=20 -n80 -c12"])
def test_bound_job_finds_the_idle_nodes_among_half_used_ones(make_cluster, options):
    nodes = two_socket_nodes("n[1-100]")
    cluster = make_cluster(large([nodes]))
    start(cluster, f"-w n[1-70] -N70 --ntasks-per-node=1 --gres=gpu:4 -c16 {BOUND}")
    job = start(cluster, f"{options} {BOUND}")
    assert_bound(job, nodes, gpus=int(options.split()[0].removeprefix("--gpus=")))


@pytest.mark.parametrize("count, options", [(80, "-c16"), (240, "-c24 --spread-job")])
def test_bound_job_passes_over_light_nodes_that_only_look_large(make_cluster, count, options):
    """The light nodes have the CPUs for four tasks, but not beside their four GPUs."""
    light = eight_socket_nodes(f"v[1-{count}]", "Weight=1")
    cluster = make_cluster(large([light, two_socket_nodes(f"n[1-{count}]", "Weight=2")]))
    job = start(cluster, f"--gpus=72 -n72 {options} {BOUND}")
    assert sum(len(holding.gpus) for holding in job.holdings.values()) == 72
    for name in set(job.nodes) & set(light.each_name):
        holding = job.holdings[name]
        assert set(map(light.socket_of, holding.cpus)) == {2 * gpu for gpu in holding.gpus}


def test_preemptor_takes_the_idle_nodes_of_a_tree(make_cluster):
    """Each leaf has busy nodes. The job wants 10 nodes more than the 320 that are idle."""
    switches = {**groups_of(32, 960, "leaf"), "root": "Switches=leaf[0-29]"}
    cluster = make_cluster(large([two_socket_nodes("n[1-960]")], PREEMPTION, partitions=TIERS,
                                 switches=switches))
    idle = f"n[{','.join(stretches(16, 48, 960))}]"
    fill(cluster, "low", 640 * 4, f"{QUARTER_NODE} -x {idle}")
    job, victims = victims_of(cluster, "-N330 --gpus-per-node=8 --exclusive")
    assert victims == 10 * 4
    assert set(expand_names(idle)) < set(job.nodes)


@pytest.mark.since("24.11")
def test_preemptor_takes_the_idle_blocks(make_cluster):
    """The job wants one segment more than the 16 blocks that are idle."""
    cluster = make_cluster(large([two_socket_nodes("n[1-960]")], PREEMPTION, partitions=TIERS,
                                 blocks=groups_of(20, 960, "block"), block_sizes=[20]))
    fill(cluster, "low", 640 * 4, f"{QUARTER_NODE} -x n[{','.join(stretches(20, 60, 960))}]")
    job, victims = victims_of(cluster, f"-N{17 * 16} --segment=16 --gpus-per-node=8 --exclusive")
    assert victims == 16 * 4
    assert len(job.nodes) == 17 * 16


@pytest.mark.ours
def test_preemptor_takes_idle_small_nodes_before_busy_large_ones(make_cluster):
    """The idle nodes have 36,000 CPUs, and the job wants those of 50 running jobs more."""
    nodes = [Nodes("a[1-450]", 2, 48, memory=512_000, cloud=True),
             Nodes("b[1-450]", 2, 96, memory=512_000, cloud=True)]
    cluster = make_cluster(large(nodes, PREEMPTION, partitions=TIERS))
    fill(cluster, "low", 325 * 2 + 325 * 4, "-c48 -x a[1-125],b[101-225]")
    job, victims = victims_of(cluster, f"-n{36_000 + 50 * 48}")
    assert victims == 50
    assert int(job["NumCPUs"]) == 36_000 + 50 * 48


@pytest.mark.ours
def test_decision_that_the_budget_cuts_short_is_counted_logged_once_and_explained(make_cluster):
    """Four jobs of five random nodes share each node, so the fewest victims are hard to find."""
    tiers = {**TIERS, "low": TIERS["low"] + " GraceTime=600"}
    spec = large([Nodes("n[1-200]", 1, 4, cloud=True)], PREEMPTION, partitions=tiers)
    cluster = make_cluster(dataclasses.replace(spec, ledger={"SnapshotInterval": "1"}))
    dice = random.Random(1)
    for _ in range(4):
        names = dice.sample(expand_names("n[1-200]"), 200)
        for first in range(0, 200, 5):
            cluster.submit(f"-p low -t600 -N5 --mem=1 -w {','.join(names[first:first + 5])}")
    wait_for(lambda: count_placed(cluster, "low") == 160, "160 jobs to start")
    assert "work budget" not in cluster.log()
    job = cluster.submit("-N50 --exclusive -t60")

    def decisions_cut_short():
        text = cluster.run("sledger metrics", check=False).stdout
        return sum(map(int, re.findall(r"^slurm_ledger_decisions_cut_short_total\S+ (\d+)$", text,
                                       re.M)))

    wait_for(decisions_cut_short, "a decision to be cut short")
    at_first = decisions_cut_short()
    cluster.run(f"scontrol update job={job} NumNodes=130-130")
    wait_for(lambda: decisions_cut_short() > at_first, "another to be cut short")
    assert cluster.log().count(f"JobId={job}: the work budget cut a decision short") == 1
    assert "The work budget cut a decision" in cluster.run(f"sledger why {job}").stdout
    assert json.loads(cluster.run(f"sledger why {job} --json").stdout)["partitions"][0]["cut_short"]


@pytest.mark.since("23.02")
def test_preemptor_with_a_list_of_node_counts_clears_the_fewest(make_cluster):
    nodes = [Nodes("n[1-40]", 1, 4, cloud=True)]
    cluster = make_cluster(large(nodes, PREEMPTION, partitions=TIERS))
    fill(cluster, "low", 38, "--exclusive")
    job, victims = victims_of(cluster, "-N5,30 --exclusive")
    assert (len(job.nodes), victims) == (5, 3)


def test_preemptor_ends_many_low_jobs_sooner_than_a_further_high_one(make_cluster):
    """One node more than those of the low jobs is needed, and a mid job has a node to itself."""
    tiers = {**TIERS, "mid": "Nodes=ALL PriorityTier=2 PreemptMode=CANCEL",
             "main": "Nodes=ALL Default=YES PriorityTier=3 PreemptMode=OFF"}
    nodes = [Nodes("n[1-20]", 1, 4, cloud=True)]
    cluster = make_cluster(large(nodes, PREEMPTION, partitions=tiers))
    fill(cluster, "mid", 10, "--exclusive")
    fill(cluster, "low", 40, "--mem=1")
    _, victims = victims_of(cluster, "-N11 --exclusive")
    assert (victims, count_placed(cluster, "mid")) == (40, 9)
