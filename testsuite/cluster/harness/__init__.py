"""A private Slurm cluster on one machine, for tests, benchmarks and demonstrations.

    spec = ClusterSpec([Nodes("n[1-2]", gpus=[Gpus(2, sockets=[0])])])
    with Cluster(spec, Installation.from_environment()) as cluster:
        job = cluster.start("-n2 --gpus=1")
        print(job.nodes)
        cluster.verify()

It needs root and only the standard library.
"""

from .cluster import Cluster, Refused
from .installation import Installation, Select
from .records import Holding, Job, Node
from .sandbox import CommandFailed
from .spec import ClusterSpec, Gpus, Nodes
from .waiting import wait_for

__all__ = [
    "Cluster", "ClusterSpec", "CommandFailed", "Gpus", "Holding", "Installation", "Job", "Node",
    "Nodes", "Refused", "Select", "wait_for",
]
