"""The test's end of preload/inject_race.c."""

import contextlib
from pathlib import Path
from typing import Iterator

from .cluster import Cluster
from .preload import build_preload
from .waiting import wait_for

# Backfill yields before every job, for long enough that the injector can tell, and then goes on.
YIELDING = ["bf_continue", "bf_yield_interval=1", "bf_yield_sleep=10000000"]


class RaceInjector:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.environment = {"LD_PRELOAD": build_preload("inject_race.c", directory),
                            "INJECT_RACE_DIR": str(directory)}

    @contextlib.contextmanager
    def backfill_yielded(self, cluster: Cluster) -> Iterator[None]:
        """Backfill has its queue of the jobs now pending, and has dropped its locks."""
        def is_held() -> bool:
            if (self.directory / "held").exists():
                return True
            cluster.wake_backfill()
            return False

        (self.directory / "hold").touch()
        try:
            wait_for(is_held, "backfill to yield")
            yield
        finally:
            (self.directory / "hold").unlink()
        wait_for(lambda: not (self.directory / "held").exists(), "backfill to resume")

    def repoint(self, job: int, old_partition: str, new_partition: str) -> None:
        self._order(f"repoint {job} {old_partition} {new_partition}")

    def call(self, job: int, function: str) -> None:
        self._order(f"call {job} {function}")

    def heap_bytes(self) -> int:
        """All that slurmctld has allocated and not freed."""
        self._order("weigh")
        return int((self.directory / "heap").read_text())

    def _order(self, text: str) -> None:
        draft = self.directory / "draft"
        draft.write_text(text)
        order = draft.rename(self.directory / "order")
        wait_for(lambda: not order.exists(), f"slurmctld to {text}")
