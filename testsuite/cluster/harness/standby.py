"""A backup slurmctld beside a cluster's primary, on another loopback address."""

import dataclasses
import os
import signal

from .cluster import Cluster
from .waiting import wait_for

_HOSTS = "127.0.0.1 localhost first\n127.0.0.2 second\n"
_STANDS_BY = "slurmctld running in background mode"
_LEADS = "Running as primary controller"
_SETTINGS = {
    "SlurmctldHost": "first(127.0.0.1)\nSlurmctldHost=second(127.0.0.2)",
    "CommunicationParameters": "NoCtldInAddrAny",
    "SlurmctldPidFile": "{directory}/run/slurmctld.pid",
}
# A controller knows itself by its host name, and ends whichever process holds its PID file.
_START = "echo second >/proc/sys/kernel/hostname; mount -t tmpfs none run; exec slurmctld -D"


class Standby:
    """Restarts the cluster with two controllers. The backup logs to the primary's file."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        cluster.stop()
        (cluster.directory / "run").mkdir()
        cluster.add_hosts(_HOSTS)
        cluster.run(["sh", "-ec", "echo first >/proc/sys/kernel/hostname"])
        cluster.configure(
            dataclasses.replace(cluster.spec, settings={**cluster.spec.settings, **_SETTINGS}))
        cluster.resume()
        self._start()

    def restart(self) -> None:
        self.daemon.stop(signal.SIGKILL)
        self._start()

    def take_over(self) -> None:
        """From a primary that has been stopped."""
        turns = self._count(_LEADS)
        self._cluster.run("scontrol takeover", check=False)
        wait_for(lambda: self._count(_LEADS) > turns, "the takeover")

    def hand_back(self) -> None:
        turns = self._count(_STANDS_BY)
        self._cluster.start_controller()
        if self._cluster.installation.release == (24, 5) and self._count(_STANDS_BY) == turns:
            # To step down, 24.05.8 sends this to a thread that blocks it, with any select plugin.
            os.kill(self.daemon.pid, signal.SIGTERM)
        self._wait_until_it_stands_by(turns + 1)

    def _start(self) -> None:
        cluster = self._cluster
        turns = cluster.log().count(_STANDS_BY)
        self.daemon = cluster.sandbox.spawn(
            ["unshare", "--uts", "--mount", "sh", "-ec", _START], cluster.environment,
            cluster.directory / "log/slurmctld.log")
        self._wait_until_it_stands_by(turns + 1)

    def _wait_until_it_stands_by(self, turns: int) -> None:
        wait_for(lambda: self._count(_STANDS_BY) >= turns
                 and self._cluster.run("scontrol ping", check=False).stdout.count("is UP") == 2,
                 "the backup to stand by")

    def _count(self, words: str) -> int:
        if not self.daemon.alive:
            raise RuntimeError(f"the backup died:\n{self._cluster.log()[-4000:]}")
        return self._cluster.log().count(words)
