"""A batch job whose slurmstepd dies without reporting that the script finished."""

import json
import time
from dataclasses import replace

import pytest

from harness import ClusterSpec, Nodes, Select, wait_for

# Counts its runs, tells where its slurmstepd is, and ends when the test lets it.
SCRIPT = """cd {0}/output; echo $SLURMD_NODENAME >>runs; echo result $(wc -l <runs)
echo $PPID $$ >pids.new; mv pids.new pids
until [ -e go ]; do sleep 0.1; done; {1}"""
SPEC = ClusterSpec([Nodes("n[1-2]", 1, 1)], settings={"BatchStartTimeout": "1"})
# Slurm adds this much of MessageTimeout to BatchStartTimeout before it misses a job.
GRACE = 1 + 10


def with_receipts(make_cluster, select=None):
    cluster = make_cluster(SPEC, select)
    (cluster.directory / "receipts").mkdir(mode=0o755)
    plugin = cluster.installation.our_plugins / "ledger_receipt.so"
    cluster.configure(replace(SPEC, ledger={"ReceiptDir": f"{cluster.directory}/receipts"},
                              files={"plugstack.conf": f"optional {plugin}\n"}))
    cluster.restart()
    return cluster


class Run:
    def __init__(self, cluster, ending="exit 0", options="", user=None):
        self.cluster = cluster
        self.files = cluster.directory / "output"
        self.id = cluster.submit(options, SCRIPT.format(cluster.directory, ending), user)
        wait_for((self.files / "pids").exists, "the script to start")
        self.started = time.time()
        self.stepd, self.script = (self.files / "pids").read_text().split()
        self.receipt = cluster.directory / f"receipts/{self.id % 1000}/{self.id}"

    @property
    def runs(self):
        return (self.files / "runs").read_text().split()

    def signal(self, name, pid):
        self.cluster.run(f"kill -{name} {pid}")

    def kill_stepd(self, traced=False):
        self.signal("KILL", self.stepd)
        status = ["cat", f"/proc/{self.script}/status"]
        if traced:
            wait_for(lambda: "TracerPid:\t0" not in self.cluster.run(status).stdout, "the watcher")

    def finish(self):
        (self.files / "go").touch()
        self.wait_for_end()

    def wait_for_end(self):
        wait_for(lambda: self.cluster.run(f"pgrep --runstates=R,S,D,T,t --pgroup {self.script}",
                                          check=False).returncode, "the script to end")

    def be_missed(self):
        """Restarts slurmd, whose registration shows slurmctld that the step is gone."""
        due = max(self.started + GRACE, time.time()) + 1
        wait_for(lambda: time.time() > due, "BatchStartTimeout to pass")
        self.cluster.stop_slurmd("n1")
        self.cluster.start_slurmd("n1")
        wait_for(lambda: "missing from batch node n1" in self.cluster.log(), "the job to be missed")

    def exit_code_on_receipt(self):
        wait_for(self.receipt.exists, "the receipt")
        return int(self.receipt.read_text().split()[-1])


def lost_jobs(cluster):
    return json.loads(cluster.run("sledger lost --json", check=False).stdout)["jobs"]


def test_stock_runs_a_finished_job_again_over_its_output(make_cluster):
    cluster = make_cluster(SPEC, Select.CONS_TRES)
    run = Run(cluster)
    run.kill_stepd()
    run.finish()
    run.be_missed()
    job = cluster.wait_for_state(run.id, "COMPLETED")
    assert run.runs == ["n1", "n1"]
    assert cluster.output(job) == "result 2\n"
    assert "SystemComment" not in job.fields


@pytest.mark.ours
@pytest.mark.parametrize("stepd", ["alive", "killed", "stuck"])
def test_the_receipt_says_how_the_script_ended(make_cluster, stepd):
    cluster = with_receipts(make_cluster, Select.CONS_TRES)
    run = Run(cluster, "exit 3", user="65534")
    assert "TracerPid:\t0" in cluster.run(f"cat /proc/{run.script}/status").stdout
    if stepd == "killed":
        run.kill_stepd(traced=True)
        run.signal("STOP", run.script)
        run.signal("CONT", run.script)
    elif stepd == "stuck":
        run.signal("STOP", run.stepd)
    run.finish()
    assert run.exit_code_on_receipt() == 3
    assert run.receipt.read_text().splitlines()[1].startswith(f"{run.id} 65534 n1 ")
    for change in (f"rm -f {run.receipt}", f"touch {run.receipt}", f"touch {run.receipt}000"):
        assert cluster.run(change, check=False, user="65534").returncode != 0
    wait_for(lambda: cluster.run("pgrep --runstates=R,S,D -x ledger_receipt",
                                 check=False).returncode, "the watcher to go")


@pytest.mark.ours
def test_a_directory_that_users_can_write_to_is_refused_and_jobs_still_run(make_cluster):
    cluster = with_receipts(make_cluster, Select.CONS_TRES)
    (cluster.directory / "receipts").chmod(0o1777)
    cluster.wait_for_state(cluster.submit("-w n1", "true"), "COMPLETED")
    assert list((cluster.directory / "receipts").iterdir()) == []
    assert "receipts is writable by others than root" in cluster.log("slurmd-n1")
