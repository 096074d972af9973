"""The soak weighs slurmctld between its reconfigures. This weighs it across them."""

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for
from harness.race_injector import RaceInjector

pytestmark = pytest.mark.ours

JOBS = 400
RECONFIGURES = 5
SMALLEST_BLOCK = 32  # bytes


@pytest.mark.before("23.11")  # which starts a new process for each reconfigure
def test_rebuilding_the_ledger_leaks_nothing(make_cluster, tmp_path):
    injector = RaceInjector(tmp_path)
    cluster = make_cluster(
        ClusterSpec([Nodes(f"n[1-{JOBS // 4}]", gpus=[Gpus(4, "a")], cloud=True)],
                    settings={"ResumeRate": "1", "SlurmdTimeout": "0"}),
        controller_environment={**injector.environment,
                                "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"})
    cluster.submit(f"--array=1-{JOBS} --gpus=1")
    wait_for(lambda: len(cluster.run("squeue -h -t CF").stdout.splitlines()) == JOBS,
             "the jobs to be placed")

    def heap_after(reconfigures):
        for _ in range(reconfigures):
            cluster.scontrol("reconfigure")
        return min(injector.heap_bytes() for _ in range(3))

    before = heap_after(1)
    assert heap_after(RECONFIGURES) - before < RECONFIGURES * JOBS * SMALLEST_BLOCK / 2
