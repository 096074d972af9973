"""Adds up the results that contrib/run-tests left in a directory. A skipped test fails the run."""

import sys
from collections import Counter
from pathlib import Path
from typing import Iterator
from xml.etree import ElementTree


def junit_outcomes(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        if case.find("failure") is not None or case.find("error") is not None:
            yield "failed"
        elif case.find("skipped") is not None or case.get("status") == "notrun":
            print(f"skipped: {case.get('classname')} {case.get('name')}")
            yield "failed"
        else:
            yield "passed"


def tap_outcomes(report: Path) -> Iterator[str]:
    for line in report.read_text().splitlines():
        if line.startswith(("ok ", "not ok ")):
            yield "passed" if line.startswith("ok ") else "failed"


def main(results: Path) -> int:
    outcomes = Counter(path.read_text().strip() for path in results.glob("*.outcome"))
    for report in results.rglob("*.xml"):
        outcomes.update(junit_outcomes(report))
    for report in results.glob("*.tap"):
        outcomes.update(tap_outcomes(report))
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed")
    return 0 if outcomes["passed"] and not outcomes["failed"] else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
