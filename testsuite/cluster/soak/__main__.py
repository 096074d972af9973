"""Soaks a real slurmctld in jobs, disturbances and restarts, and stops at the first fault."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import Installation
from harness.race_injector import RaceInjector

from .run import Plan, Soak
from .site import Site


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make soak SOAK_FLAGS=", description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--restarts", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--logs", type=Path, default=Path("soak-logs"), metavar="DIRECTORY",
                        help="where the logs go after a fault (default: %(default)s)")
    return parser.parse_args()


def _report(soak: Soak) -> None:
    roll = soak.roll
    print(f"{roll.placed} jobs were placed, {roll.on_real_nodes} of them on nodes with a slurmd")
    print(f"{roll.unsaved} jobs came after Slurm's last save before a SIGKILL")
    print("Ends:", ", ".join(f"{state} {count}" for state, count in roll.ends.most_common()))
    print("Disturbances:",
          ", ".join(f"{name} {count}" for name, count in sorted(soak.done.items())))
    print("Rounds with:", ", ".join(f"{what} {count}" for what, count in soak.met.items()))
    print("Heap with no jobs, after 10% and 40% of them:",
          " and ".join(f"{size // 1024} KiB" for size in soak.heap))


def main() -> None:
    arguments = _parse_arguments()
    began = time.monotonic()

    def progress(words: str) -> None:
        print(f"[{time.monotonic() - began:4.0f} s] {words}", file=sys.stderr, flush=True)

    with tempfile.TemporaryDirectory() as directory:
        injector = RaceInjector(Path(directory))
        site = Site(Installation.from_environment())
        # What malloc keeps in its caches for threads would count as in use.
        site.controller_environment = {**injector.environment,
                                       "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        with site:
            soak = Soak(site, injector, Plan(arguments.jobs, arguments.restarts, arguments.seed),
                        progress)
            try:
                soak.run()
            except Exception:
                shutil.copytree(site.directory / "log", arguments.logs, dirs_exist_ok=True)
                for name in ("job", "node"):
                    (arguments.logs / name).write_text(
                        site.run(f"scontrol -a -d show {name}", check=False).stdout)
                print(*site.faults(), f"The logs are in {arguments.logs.absolute()}", sep="\n")
                raise
            finally:
                _report(soak)
    progress("no fault")


if __name__ == "__main__":
    main()
