"""From stock to this plugin and back, with jobs running throughout."""

import contextlib
import re

import pytest

from harness import wait_for
from methods import Clone, Debs, Rpms
from one_node import RECEIPTS

PLUGIN = "select_cons_tres_ledger.so"


@contextlib.contextmanager
def nothing_disturbed(node):
    def state():
        root = node.chroot
        return node.pids(), node.queue(), root.configuration(), root.service_requests()

    before = state()
    yield
    assert state() == before


def restart_and_keep_jobs(node):
    queue = node.queue()
    node.restart()
    assert node.queue() == queue


def start(node, options):
    job = node.submit(options)
    node.wait_for_state(job, "RUNNING")
    return job


def assert_steps_run(node):
    """One GPU is taken, and two cores."""
    assert node.run("srun -n2 echo ran") == "ran\nran\n"
    assert node.run("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "1\n"


def switch_to_ours(node, method):
    node.set("SelectType", "select/cons_tres_ledger")
    node.set("TaskPlugin", "task/bpf_devices")
    if method.plugin_path:
        node.set("PluginDir", method.plugin_path)
    node.chroot.path(RECEIPTS).mkdir()
    node.write("ledger.conf", f"Audit=always\nSnapshotInterval=1\nReceiptDir={RECEIPTS}\n")
    node.write("plugstack.conf.d/receipt.conf", "required ledger_receipt.so\n")
    restart_and_keep_jobs(node)
    assert "slurm-ledger: version" in node.log("slurmctld")
    assert "task/bpf_devices: " in node.log("slurmd")


def switch_to_stock(node):
    node.set("SelectType", "select/cons_tres")
    node.set("TaskPlugin", "task/none")
    node.run("cd /etc/slurm; sed -i /^PluginDir/d slurm.conf; "
             "rm ledger.conf plugstack.conf.d/receipt.conf")
    restart_and_keep_jobs(node)


@pytest.mark.parametrize("kind", [Debs, Rpms, Clone])
def test_install_switch_upgrade_go_back_and_remove(chroot, node, packages, kind):
    method = kind(chroot, packages)
    method.prepare()
    node.boot()
    files = chroot.system_files()
    from_stock = start(node, "--gpus=1")

    with nothing_disturbed(node):
        method.install()
    assert chroot.system_files() > files
    switch_to_ours(node, method)
    from_ours = start(node, "-n1")
    assert (node.gpus_of(from_stock), node.gpus_of(from_ours)) == ("0", "")
    assert_steps_run(node)
    waiting = node.submit("--gpus=2")
    wait_for(lambda: "gpu" in node.run(f"sledger why {waiting} || true"), "sledger to explain")
    node.run(f"scontrol hold {waiting}")

    with nothing_disturbed(node):
        method.upgrade()
    assert node.mapped("slurmctld", PLUGIN) == [f"{PLUGIN} (deleted)"]
    assert_steps_run(node)
    restart_and_keep_jobs(node)
    assert node.mapped("slurmctld", PLUGIN) == [PLUGIN]
    assert_steps_run(node)
    node.finish(start(node, "-n1"))
    assert list(chroot.path(RECEIPTS).glob("*/*"))

    switch_to_stock(node)
    with nothing_disturbed(node):
        method.remove()
    assert chroot.system_files() == files
    restart_and_keep_jobs(node)
    assert node.mapped("slurmctld", PLUGIN) == []
    assert_steps_run(node)
    node.finish(from_stock)
    node.finish(from_ours)
    node.run(f"scontrol release {waiting}")
    assert node.gpus_of(waiting) == "0,1"
    assert not re.findall(r".*(?:ledger audit|ledger fault|fatal):.*", node.log("slurmctld"))
