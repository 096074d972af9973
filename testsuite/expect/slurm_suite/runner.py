"""Runs one of Slurm's tests on a cluster of its own."""

import enum
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import Cluster, Installation

from .selection import cluster_for

# The suite knows cons_tres by one name alone.
_SELECT_OVERRIDE = """
proc check_config_select {type} {
    set configured [get_config_param SelectType]
    return [expr {[string map {_ledger ""} $configured] eq "select/$type"}]
}
"""


class Verdict(str, enum.Enum):
    PASSED = "passed"
    PARTLY_PASSED = "passed but for skipped subtests"
    FAILED = "failed"
    SKIPPED = "skipped"
    TIMED_OUT = "timed out"
    FAULT = "left a fault in slurmctld"


_BY_STATUS = {0: Verdict.PASSED, 255: Verdict.SKIPPED, 124: Verdict.TIMED_OUT,
              137: Verdict.TIMED_OUT}


@dataclass(frozen=True)
class Suite:
    source: Path
    build: Path
    seconds: int  # for each test

    @property
    def directory(self) -> Path:
        return self.source / "testsuite/expect"

    def run(self, test: str, installation: Installation, log: Path) -> Verdict:
        with Cluster(cluster_for(test), installation) as cluster:
            copy = self._copy_into(cluster)
            result = cluster.sandbox.run(
                ["env", "-C", str(copy), "timeout", "--kill-after=10", str(self.seconds),
                 "sh", "-c", f"exec expect ./{test} >{cluster.directory}/log/expect.log 2>&1"],
                {**cluster.environment, "USER": "root", "SHELL": "/bin/bash"}, check=False,
                timeout=self.seconds + 60)
            log.write_text(f"{cluster.log('expect')}\n==== slurmctld\n{cluster.log()}")
            if installation.select.is_ours and cluster.faults():
                return Verdict.FAULT
            verdict = _BY_STATUS.get(result.returncode, Verdict.FAILED)
            if verdict is Verdict.SKIPPED and re.search(r"Subtest +\d+ passed", log.read_text()):
                return Verdict.PARTLY_PASSED
            return verdict

    def _copy_into(self, cluster: Cluster) -> Path:
        """The tests write beside themselves, and Slurm's tree must stay as it is."""
        copy = cluster.directory / "expect"
        shutil.copytree(self.directory, copy)
        settings = {"slurm_dir": cluster.installation.slurm_prefix, "src_dir": self.source,
                    "build_dir": self.build, "bin_sudo": "false", "bin_pkill": "false"}
        (copy / "globals.local").write_text(
            "".join(f"set {name} {{{value}}}\n" for name, value in settings.items()))
        with (copy / "globals").open("a") as definitions:
            definitions.write(_SELECT_OVERRIDE)
        return copy
