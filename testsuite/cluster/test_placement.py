"""Choices that Slurm's manual leaves open, and the setting that leaves them alone."""

import pytest

from harness import ClusterSpec, Gpus, Nodes
from probing import quality


@quality
@pytest.mark.parametrize("placement, node", [("ledger", "n2"), ("stock", "n1")])
def test_cpu_job_keeps_off_gpu_nodes_unless_placement_is_stock(make_cluster, placement, node):
    cluster = make_cluster(ClusterSpec([Nodes("n1", gpus=[Gpus(2)]), Nodes("n2")],
                                       ledger={"Placement": placement}))
    assert cluster.start("-N1 -n8").nodes == [node]


@quality
def test_model_that_jobs_insist_on_is_spared(make_cluster):
    cluster = make_cluster(ClusterSpec([Nodes("n1", gpus=[Gpus(4, "new")], extra="Features=fast"),
                                        Nodes("n2", gpus=[Gpus(4, "old")])]))
    for options, node in [("--gres=gpu:1 -w n1", "n1"), ("--gres=gpu:new:1", "n2"),
                          ("--gres=gpu:1 -C fast", "n2")]:
        assert cluster.start(options).nodes == ["n1"]
        assert cluster.start("--gres=gpu:1").nodes == [node], options
        cluster.cancel_all()
