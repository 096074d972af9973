"""The harness itself: its checks can fail, and it leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import Cluster, ClusterSpec, Nodes, checker, wait_for
from harness.hostlist import expand_names
from harness.records import Node, parse_gres, parse_jobs
from soak.site import Site, without_second_launches

ONE_NODE = ClusterSpec([Nodes("n1")])


def view_of(*holdings, sharing="NO", sinfo=2, **figures):
    text = "".join(f"JobId={number} JobState=RUNNING Priority=1 Partition=main NodeList=n1\n"
                   "   CoreSpec=*\n"
                   f"     Nodes=n1 {holding}\n" for number, holding in enumerate(holdings, 1))
    node = {"Sockets": "1", "CoresPerSocket": "4", "ThreadsPerCore": "1", "CPUTot": "4",
            "RealMemory": "100", "Gres": "gpu:2,shard:4", "CPUAlloc": "2", "AllocMem": "60",
            "GresUsed": "gpu:1(IDX:0)", **figures}
    return checker.View(parse_jobs(text), {"n1": Node(node)}, {"main": {"OverSubscribe": sharing}},
                        {"n1": sinfo}, tracks_memory=True)


def overbooking(view):
    return [*checker.overbooked_cpus(view), *checker.overbooked_memory_and_gres(view)]


FIRST = "CPU_IDs=0-1 Mem=60 GRES=gpu:1(IDX:0)"


@pytest.mark.parametrize("second, problem", [
    ("CPU_IDs=1-2 Mem=1 GRES=", "CPU 1 of n1 is held by jobs [1, 2]"),
    ("CPU_IDs=2 Mem=41 GRES=", "n1 gave out 101 MiB of 100"),
    ("CPU_IDs=2 Mem=1 GRES=gpu(IDX:0)", "GPU 0 of n1 is held by 2 jobs"),
    ("CPU_IDs=2 Mem=1 GRES=shard:1(1/2,0/2)", "GPU 0 of n1 is held whole and shared as well"),
    ("CPU_IDs=2 Mem=1 GRES=shard:5(IDX:1)", "n1 gave out 5 shard of 4"),
])
def test_checker_finds_overbooking(second, problem):
    assert overbooking(view_of(FIRST, second)) == [problem]


def test_checker_allows_as_many_jobs_on_a_cpu_as_there_are_rows():
    holding = "CPU_IDs=0 Mem=1 GRES="
    assert not overbooking(view_of(holding, holding, sharing="FORCE:2"))
    assert overbooking(view_of(holding, holding, holding, sharing="FORCE:2"))


@pytest.mark.parametrize("figure", [
    {"CPUAlloc": "3"}, {"AllocMem": "0"}, {"GresUsed": "gpu:0(IDX:N/A)"}, {"sinfo": 1}], ids=str)
def test_checker_finds_wrong_figures(figure):
    assert not list(checker.wrong_figures(view_of(FIRST)))
    assert len(list(checker.wrong_figures(view_of(FIRST, **figure)))) == 1


def test_notations():
    assert expand_names("a[08-10,3]x,b") == ["a08x", "a09x", "a10x", "a3x", "b"]
    parsed = parse_gres("gpu:a:3(IDX:0-1,3),net(CNT:2K),shard:2(0/4,2/4)")
    assert [(gres.name, gres.count, gres.devices) for gres in parsed] == [
        ("gpu:a", 3, {0, 1, 3}), ("net", 2048, set()), ("shard", 2, {1})]


def test_dead_controller_and_audit_lines_are_faults(installation):
    with Cluster(ONE_NODE, installation) as cluster:
        cluster.verify()
        with (cluster.directory / "log/slurmctld.log").open("a") as log:
            log.write("error: ledger audit: JobId=1 is missing\n")
        with pytest.raises(AssertionError, match="ledger audit:"):
            cluster.verify()
        cluster.controller.stop(signal.SIGKILL)
        with pytest.raises(AssertionError, match="slurmctld died"):
            cluster.verify()


def test_the_soak_excuses_only_the_crashes_that_a_second_launch_explains():
    crash = ("==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000248\n"
             "    #0 0x130 in stepd_cleanup (/usr/sbin/slurmstepd+0x130)\n"
             "    #1 0xcf4 in main (/usr/sbin/slurmstepd+0xcf4)\n")
    other = crash.replace("stepd_cleanup", "select_p_job_test")
    log = "error: couldn't open `/spool/job7/slurm_script': File exists\n"
    assert without_second_launches([crash, other], log) == [other]
    assert without_second_launches([crash], "") == [crash]
    assert without_second_launches([crash, crash], log) == [crash, crash]


def test_the_soak_can_cancel_a_component_whose_leader_lost_its_script(installation):
    with Site(installation) as site:
        leader = site.submit("--hold -n1 : -n1")
        site.stop_controller()
        shutil.rmtree(site.directory / f"state/hash.{leader % 10}/job.{leader}")
        site.start_controller()
        left = site.listed("--states=PD")
        assert leader + 1 in left
        site.cancel_ids(left)
        assert not site.listed("--states=PD")


def test_nothing_outlives_an_owner_that_is_killed(tmp_path):
    program = ("import sys, pathlib; from harness.sandbox import *\n"
               "box = Sandbox(pathlib.Path(sys.argv[1]))\n"
               "daemon = box.spawn(['sleep', '600'], {}, pathlib.Path('/dev/null'))\n"
               "print(daemon.pid, flush=True); input()")
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], cwd=Path(__file__).parent,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        sleeper = Path(f"/proc/{int(owner.stdout.readline())}")
        assert sleeper.exists()
        os.kill(owner.pid, signal.SIGKILL)
    wait_for(lambda: not sleeper.exists(), "the sandbox's processes to end")
