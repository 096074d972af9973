"""Fails if one of Slurm's selection tests passes with stock cons_tres and not with our plugin."""

import argparse
import collections
import concurrent.futures
import dataclasses
import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Optional

from harness import Installation, Select

from .runner import Suite, Verdict
from .selection import chosen, cluster_for

_FORMAT_VERSION = 1
_COMPARED = (Verdict.PASSED, Verdict.PARTLY_PASSED)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make check-expect EXPECT_FLAGS=", description=__doc__)
    parser.add_argument("tests", nargs="*", metavar="TEST", help="such as test39.7; default: all")
    parser.add_argument("--source", type=Path, required=True, help="Slurm's source tree")
    parser.add_argument("--build", type=Path, required=True, help="where Slurm's config.h is")
    parser.add_argument("--output", type=Path, default=Path("expect-results"), metavar="DIRECTORY",
                        help="for the logs and stock's verdicts; remove it to run stock again")
    parser.add_argument("--clusters", type=int, default=8, help="how many run at once")
    parser.add_argument("--time-limit", type=int, default=400, metavar="SECONDS",
                        help="for each test (default: %(default)s)")
    return parser.parse_args()


def _stock_verdict(suite: Suite, test: str, installation: Installation, output: Path) -> Verdict:
    """It is kept for as long as the test, its cluster and its time limit stay the same."""
    inputs = repr((suite, cluster_for(test))).encode() + (suite.directory / test).read_bytes()
    key = {"format": _FORMAT_VERSION, "inputs": hashlib.sha256(inputs).hexdigest()}
    kept = output / f"{test}.stock.json"
    record = json.loads(kept.read_text()) if kept.exists() else {}
    if not key.items() <= record.items():
        stock = dataclasses.replace(installation, select=Select.CONS_TRES)
        record = {**key, "verdict": suite.run(test, stock, output / f"{test}.stock.log")}
        kept.write_text(json.dumps(record))
    return Verdict(record["verdict"])


def _our_verdict(suite: Suite, test: str, installation: Installation, output: Path) -> Verdict:
    """Some tests depend on which of two steps ends first, so one that fails runs once more."""
    log = output / f"{test}.ours.log"
    verdict = suite.run(test, installation, log)
    if verdict is not Verdict.FAILED:
        return verdict
    first = log.rename(output / f"{test}.ours.first.log")
    print(f"{test}: ours failed, see {first}; trying again", flush=True)
    return suite.run(test, installation, log)


def main() -> int:
    arguments = _parse_arguments()
    suite = Suite(arguments.source.absolute(), arguments.build.absolute(), arguments.time_limit)
    if not shutil.which("expect") or not suite.directory.is_dir():
        sys.exit(f"this needs the package 'expect', and Slurm's tests in {suite.directory}")
    available = chosen(suite.directory)
    if unknown := set(arguments.tests) - set(available):
        sys.exit(f"not among the selection tests: {' '.join(sorted(unknown))}")
    installation = Installation.from_environment()
    arguments.output.mkdir(parents=True, exist_ok=True)

    def run(test: str) -> tuple[Verdict, Optional[Verdict]]:
        stock = _stock_verdict(suite, test, installation, arguments.output)
        ours = None
        if stock in _COMPARED:
            ours = _our_verdict(suite, test, installation, arguments.output)
        print(f"{test}: stock {stock.value}{f', ours {ours.value}' if ours else ''}", flush=True)
        return stock, ours

    tests = arguments.tests or available
    with concurrent.futures.ThreadPoolExecutor(arguments.clusters) as pool:
        verdicts = dict(zip(tests, pool.map(run, tests)))
    by_stock = collections.Counter(stock for stock, _ in verdicts.values())
    worse = [test for test, (stock, ours) in verdicts.items()
             if ours not in (None, Verdict.PASSED, stock)]
    print("\nStock: " + ", ".join(f"{count} {name.value}" for name, count in by_stock.items()))
    compared = sum(by_stock[verdict] for verdict in _COMPARED)
    print(f"Ours: {compared - len(worse)} of those {compared} passed")
    for test in worse:
        print(f"Passes with stock only: see {arguments.output.absolute() / test}.ours.log")
    return 1 if worse or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
