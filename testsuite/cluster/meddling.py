"""The test's end of meddler.c."""

import contextlib
import subprocess
from pathlib import Path

from harness import wait_for

# Backfill yields before every job, for long enough that the meddler can tell, and then goes on.
YIELDING = ["bf_continue", "bf_yield_interval=1", "bf_yield_sleep=10000000"]


class Meddler:
    def __init__(self, directory):
        self.directory = directory
        library = directory / "meddler.so"
        subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", library,
                        Path(__file__).with_name("meddler.c"), "-ldl"], check=True)
        self.environment = {"LD_PRELOAD": str(library), "MEDDLER_DIR": str(directory)}

    @contextlib.contextmanager
    def backfill_yielded(self, cluster):
        """Backfill has its queue of the jobs now pending, and has dropped its locks."""
        (self.directory / "hold").touch()
        try:
            wait_for(lambda: (self.directory / "held").exists() or cluster.wake_backfill(),
                     "backfill to yield")
            yield
        finally:
            (self.directory / "hold").unlink()
        wait_for(lambda: not (self.directory / "held").exists(), "backfill to resume")

    def repoint(self, job, old_partition, new_partition):
        self._order(f"repoint {job} {old_partition} {new_partition}")

    def call(self, job, function):
        self._order(f"call {job} {function}")

    def _order(self, text):
        draft = self.directory / "draft"
        draft.write_text(text)
        order = draft.rename(self.directory / "order")
        wait_for(lambda: not order.exists(), f"slurmctld to {text}")
