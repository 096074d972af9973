"""Puts generated requests to stock cons_tres and to our plugin, and prints what differs."""

import argparse
import collections
import concurrent.futures
import fnmatch
import itertools
import signal
import sys
import threading
from pathlib import Path
from typing import Iterator, Mapping, Optional

from harness import Installation

from .archive import Archive
from .report import Report
from .rounds import Round, run_rounds
from .scenarios import Scenario, scenarios_of

_INTERRUPTED = "== interrupted"


def _request_name(text: str) -> tuple[str, int]:
    scenario, _, number = text.partition(":")
    if not number.isdigit():
        raise argparse.ArgumentTypeError(f"'{text}' is not SCENARIO:NUMBER, such as core:17")
    return scenario, int(number)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make check-differential DIFFERENTIAL_FLAGS=",
                                     description=__doc__)
    parser.add_argument("--requests", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scenario", nargs="+", default=["*"],
                        help="names or patterns, such as core or 'pairs-*'; or levels, such as "
                             "preemption=cancel")
    parser.add_argument("--list", action="store_true", help="print the scenarios, and run nothing")
    parser.add_argument("--only", nargs="+", type=_request_name, metavar="SCENARIO:NUMBER",
                        help="repeat these requests of an earlier run")
    parser.add_argument("--clusters", type=int, default=12, help="how many run at once")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep both sides' answers")
    parser.add_argument("--reuse", type=Path, metavar="FILE", help="take stock's saved answers")
    parser.add_argument("--judge", type=Path, metavar="FILE",
                        help="judge saved answers again, and run nothing")
    parser.add_argument("--examples", type=int, default=3, help="of each kind; default: 3")
    parser.add_argument("--kind", default="", metavar="REGEX", help="report only these kinds")
    arguments = parser.parse_args()
    if arguments.save and arguments.reuse and arguments.save.resolve() == arguments.reuse.resolve():
        parser.error("--save would overwrite the file of --reuse")
    return arguments


def _matches(scenario: Scenario, patterns: list[str]) -> bool:
    words = [scenario.name, *str(scenario).split()]
    return any(fnmatch.filter(words, pattern) for pattern in patterns)


def _waits(scenario: Scenario) -> int:
    """How many of its levels make a request wait for a scheduler."""
    return ((scenario.level("reservation-flag") == "magnetic")
            + (scenario.level("heterogeneous") == "on"))


def _weight(scenario: Scenario) -> int:
    """Fewer requests go where each job starts a slurmstepd, or waits for the main scheduler."""
    return 1 if scenario.has("Contain") or scenario.level("reservation-flag") == "magnetic" else 4


def _plan(arguments: argparse.Namespace, scenarios: Mapping[str, Scenario]) -> dict[str, list[int]]:
    plan = collections.defaultdict(list)
    for name, number in arguments.only or ():
        if name not in scenarios:
            sys.exit(f"there is no scenario '{name}' on this release of Slurm: see --list")
        plan[name].append(number)
    turns = [name for turn in range(4) for name, scenario in scenarios.items()
             if _matches(scenario, arguments.scenario) and turn < _weight(scenario)]
    for name in itertools.islice(itertools.cycle(turns), 0 if plan else arguments.requests):
        plan[name].append(len(plan[name]))
    if not plan:
        sys.exit("no request is left to try on this release of Slurm: see --list")
    return plan


def _run(arguments: argparse.Namespace, report: Report) -> list[str]:
    """Returns what kept it from finishing."""
    installation = Installation.from_environment()
    scenarios = scenarios_of(installation.release, arguments.seed)
    plan = _plan(arguments, scenarios)
    reused = Archive(arguments.reuse, "r") if arguments.reuse else None
    saved = Archive(arguments.save, "w") if arguments.save else None
    failures: list[str] = []
    lock = threading.Lock()

    def interrupt(*_: object) -> None:
        print("Stopping when the rounds under way have ended", file=sys.stderr)
        failures.append(_INTERRUPTED)

    def until_interrupted(numbers: list[int]) -> Iterator[int]:
        return itertools.takewhile(lambda _: _INTERRUPTED not in failures, sorted(numbers))

    def find(name: str, index: int) -> Optional[Round]:
        return reused.find(name, index) if reused else None

    def run(name: str) -> None:
        if _INTERRUPTED in failures:
            return
        try:
            for played in run_rounds(scenarios[name], until_interrupted(plan[name]), installation,
                                     arguments.seed, find):
                if saved:
                    saved.add(played)
                with lock:
                    report.add_round(played)
        except Exception as error:  # the other scenarios' findings are still wanted
            failures.append(f"== {name} did not finish ({scenarios[name]}): "
                            f"{type(error).__name__}: {str(error).strip()[-600:]}")
        print(f"{name} is done: {report.totals['requests']} requests so far", file=sys.stderr)

    signal.signal(signal.SIGINT, interrupt)
    with concurrent.futures.ThreadPoolExecutor(arguments.clusters) as pool:
        # Those that wait most go first, so that they do not end the run alone.
        list(pool.map(run, sorted(plan, key=lambda name: _waits(scenarios[name]), reverse=True)))
    if saved:
        saved.seed = arguments.seed
        saved.close()
    return failures


def _judge(arguments: argparse.Namespace) -> Report:
    archive = Archive(arguments.judge, "r")
    report = Report(archive.seed, arguments.examples, arguments.kind)
    for played in archive:
        if arguments.only:
            for each in played.comparisons():
                if _request_name(each.name) in arguments.only:
                    report.add(each)
        elif _matches(played.scenario, arguments.scenario):
            report.add_round(played)
    return report


def main() -> int:
    arguments = _parse_arguments()
    if arguments.list:
        scenarios = scenarios_of(Installation.from_environment().release, arguments.seed)
        print(*(f"{name}: {scenario}" for name, scenario in scenarios.items()
                if _matches(scenario, arguments.scenario)), sep="\n")
        return 0
    if arguments.judge:
        report, failures = _judge(arguments), []
    else:
        report = Report(arguments.seed, arguments.examples, arguments.kind)
        failures = _run(arguments, report)
    print(*report.findings(), *failures, *report.counts(), sep="\n")
    return 1 if failures or report.has_findings else 0


if __name__ == "__main__":
    sys.exit(main())
