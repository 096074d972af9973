"""Reads slurmctld's clocks and memory from outside."""

import contextlib
import re
import signal
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Optional

# In the order of plugin_clock.c.
PLUGIN_CALLS = ("run_now", "test_only", "will_run", "book", "release")
_TALLY = struct.Struct("QQ")
EMPTY_TALLIES = bytes(_TALLY.size * len(PLUGIN_CALLS))


@dataclass(frozen=True)
class Tally:
    calls: int
    seconds: float


def plugin_tallies(path: Path) -> dict[str, Tally]:
    return {name: Tally(calls, nanoseconds / 1e9) for name, (calls, nanoseconds)
            in zip(PLUGIN_CALLS, _TALLY.iter_unpack(path.read_bytes()))}


def process_seconds(pid: int) -> float:
    """Includes threads that have ended. The id is what clock_getcpuclockid(3) would return."""
    return time.clock_gettime(~pid << 3 | 2)


def threads_named(pid: int, name: str) -> list[Path]:
    threads = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if (thread / "comm").read_text().strip() == name:
                threads.append(thread)
    return threads


def thread_seconds(threads: list[Path]) -> float:
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def resident_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


@contextlib.contextmanager
def profiled(pid: int, output: Optional[Path]) -> Iterator[None]:
    if output is None:
        yield
        return
    with subprocess.Popen(["perf", "record", "--quiet", "--freq=4000", "--call-graph=fp",
                           f"--pid={pid}", f"--output={output}"]) as perf:
        try:
            yield
        finally:
            perf.send_signal(signal.SIGINT)
