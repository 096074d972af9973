"""A state directory that is full, read-only, hanging or damaged, and a clock that jumps."""

import dataclasses
import json
import time
from pathlib import Path

import pytest

from harness import ClusterSpec, Gpus, Nodes, wait_for
from harness.preload import build_preload

pytestmark = pytest.mark.ours

SPEC = ClusterSpec([Nodes("n[1-2]", gpus=[Gpus(2)])], ledger={"SnapshotInterval": "1"})


def with_state_in(directory):
    return dataclasses.replace(SPEC, ledger={**SPEC.ledger, "StateDir": str(directory)})


def assert_schedules(cluster):
    holder = cluster.start("-N2 --gres=gpu:2")
    waiting = cluster.submit("--gpus=3")
    cluster.cancel(holder)
    cluster.cancel(cluster.wait_for_state(waiting, "RUNNING"))


def snapshot_time(cluster):
    answer = json.loads(cluster.run("sledger map --json", check=False).stdout)
    return answer.get("snapshot", {}).get("time", 0)


def wait_for_snapshot(cluster):
    now = time.time()
    wait_for(lambda: snapshot_time(cluster) > now, "a snapshot")


@pytest.mark.parametrize("spoil, mend, cause", [
    ("cat /dev/zero >disk/filler || true", "rm disk/filler", "No space left on device"),
    ("mount -o remount,ro disk", "mount -o remount,rw disk", "Read-only file system"),
], ids=["full", "read-only"])
def test_directory_that_takes_no_writes(make_cluster, spoil, mend, cause):
    cluster = make_cluster(SPEC)
    cluster.run(["sh", "-ec", f"mkdir disk; mount -t tmpfs -o size=64k none disk; {spoil}"])
    cluster.restart(spec=with_state_in(cluster.directory / "disk"))
    wait_for(lambda: cause in cluster.log(), "a warning")

    # Rounds with nothing to write come between those that fail.
    for _ in range(2):
        time.sleep(3)
        assert_schedules(cluster)
    cluster.run(mend)
    wait_for_snapshot(cluster)
    assert cluster.log().count(cause) == 1


def test_directory_that_hangs(make_cluster, tmp_path):
    switch = tmp_path / "hang"
    switch.touch()
    cluster = make_cluster(with_state_in(tmp_path / "state"), controller_environment={
        "LD_PRELOAD": build_preload("block_io.c", tmp_path),
        "BLOCK_IO_DIR": str(tmp_path / "state"), "BLOCK_IO_SWITCH": str(switch)})

    def stalled():
        return {path.suffix for path in tmp_path.glob("hang.*")}

    wait_for(lambda: len(stalled()) == 2, "both writers to hang")
    for disturbance in (cluster.reconfigure, cluster.restart):
        assert_schedules(cluster)
        disturbance()
    assert stalled() == {".ledger_health", ".ledger_snapshot"}
    switch.unlink()
    wait_for_snapshot(cluster)


@pytest.mark.parametrize("name", ["health", "snapshot"])
def test_file_of_a_newer_format_is_left_alone(make_cluster, name):
    cluster = make_cluster(SPEC)
    wait_for_snapshot(cluster)
    cluster.stop()
    path = cluster.directory / "state/ledger" / name
    text = f"slurm-ledger {name} 99 0\nfrom the future\n"
    path.write_text(text)
    cluster.resume()
    message = f"{path} has format 99, from a newer slurm-ledger"
    wait_for(lambda: message in cluster.log(), "a warning")

    assert_schedules(cluster)
    assert message in cluster.run(f"sledger {name.replace('snapshot', 'map')}", check=False).stderr
    cluster.stop()
    assert (path.read_text(), cluster.log().count(message)) == (text, 1)
    cluster.resume()


def test_a_truncated_snapshot_is_reported_once_and_replaced(make_cluster):
    cluster = make_cluster(SPEC)
    wait_for_snapshot(cluster)
    cluster.stop()
    path = cluster.directory / "state/ledger/snapshot"
    path.write_bytes(path.read_bytes()[:-20])
    cluster.resume()
    message = f"{path} is damaged: its checksum does not match; it is replaced"
    wait_for(lambda: message in cluster.log(), "a warning")

    assert_schedules(cluster)
    assert "n2" in cluster.run("sledger map").stdout
    assert cluster.log().count(message) == 1


def test_each_damaged_health_file_is_kept(make_cluster):
    cluster = make_cluster(SPEC)
    wait_for_snapshot(cluster)
    path = cluster.directory / "state/ledger/health"
    texts = ["slurm-ledger health 1 5f\nn1 boo", "\0" * 100]
    for count, text in enumerate(texts, 1):
        path.with_name("draft").write_text(text)
        path.with_name("draft").rename(path)
        wait_for(lambda: cluster.log().count(f"{path} is damaged") == count, "one more warning")
    assert_schedules(cluster)
    assert [kept.read_text() for kept in sorted(path.parent.glob("health.damaged*"))] == texts


@pytest.mark.parametrize("jump", [-36000, 36000], ids=["back", "forward"])
def test_clock_that_jumps(make_cluster, tmp_path, jump):
    offset = tmp_path / "offset"
    offset.write_text("+0")
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    cluster = make_cluster(
        dataclasses.replace(SPEC, nodes=[Nodes("n[1-2]", gpus=[Gpus(2)], cloud=True)],
                            settings={"ResumeRate": "1"}),
        controller_environment={"LD_PRELOAD": str(library), "FAKETIME_NO_CACHE": "1",
                                "FAKETIME_TIMESTAMP_FILE": str(offset),
                                "FAKETIME_DONT_FAKE_MONOTONIC": "1"})
    holder = cluster.wait_for_state(cluster.submit("--gres=gpu:2 -t10-0"), "CONFIGURING")

    offset.with_name("draft").write_text(f"{jump:+}")
    offset.with_name("draft").rename(offset)
    wait_for(lambda: abs(snapshot_time(cluster) - time.time() - jump) < 600, "a new snapshot")
    start, _ = cluster.forecast("-N2 --gres=gpu:2")
    assert start.isoformat().startswith(cluster.job(holder)["EndTime"])
    _, answer = cluster.forecast("--gres=gpu:2")
    assert f"on nodes {holder.nodes[0]} " not in answer
