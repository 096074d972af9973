"""Puts generated requests to stock cons_tres and to our plugin, and prints what differs."""

import argparse
import collections
import concurrent.futures
import itertools
import signal
import sys
from typing import Iterator

from harness import Installation

from . import report
from .findings import Comparison
from .rounds import compare
from .scenarios import SCENARIOS

_INTERRUPTED = "== interrupted"


def _request_name(text: str) -> tuple[str, int]:
    scenario, _, number = text.partition(":")
    if scenario not in SCENARIOS or not number.isdigit():
        raise argparse.ArgumentTypeError(f"'{text}' is not SCENARIO:NUMBER, such as core:17")
    return scenario, int(number)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make check-differential DIFFERENTIAL_FLAGS=",
                                     description=__doc__)
    parser.add_argument("--requests", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--only", nargs="+", type=_request_name, metavar="SCENARIO:NUMBER",
                        help="repeat these requests of an earlier run")
    parser.add_argument("--clusters", type=int, default=4, help="how many run at once")
    return parser.parse_args()


def _plan(arguments: argparse.Namespace, release: tuple[int, int]) -> dict[str, list[int]]:
    names = [name for name in arguments.scenario if SCENARIOS[name].since <= release]
    plan = collections.defaultdict(list)
    for name, number in arguments.only or ((names[n % len(names)], n // len(names))
                                           for n in range(arguments.requests if names else 0)):
        plan[name].append(number)
    if not plan:
        sys.exit("no request is left to try on this release of Slurm")
    return plan


def main() -> int:
    arguments = _parse_arguments()
    installation = Installation.from_environment()
    plan = _plan(arguments, installation.release)
    comparisons: list[Comparison] = []
    failures: list[str] = []

    def interrupt(*_: object) -> None:
        print("Stopping when the rounds under way have ended", file=sys.stderr)
        failures.append(_INTERRUPTED)

    def until_interrupted(numbers: list[int]) -> Iterator[int]:
        return itertools.takewhile(lambda _: _INTERRUPTED not in failures, sorted(numbers))

    def run(name: str) -> None:
        try:
            comparisons.extend(compare(SCENARIOS[name], until_interrupted(plan[name]),
                                       installation, arguments.seed))
        except Exception as error:  # the other scenarios' findings are still wanted
            failures.append(f"== {name} did not finish: {error!r}")
        print(f"{name} is done: {len(comparisons)} requests so far", file=sys.stderr, flush=True)

    signal.signal(signal.SIGINT, interrupt)
    with concurrent.futures.ThreadPoolExecutor(arguments.clusters) as pool:
        list(pool.map(run, plan))
    print(*report.findings(comparisons, arguments.seed), *failures, *report.counts(comparisons),
          sep="\n")
    return 1 if failures or report.unexplained(comparisons) else 0


if __name__ == "__main__":
    sys.exit(main())
