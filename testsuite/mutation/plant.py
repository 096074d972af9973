"""Plants each bug in turn in a copy of its file, and fails if the core's tests still pass."""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Optional

from bugs import BUGS, Bug

_CORE = Path(__file__).resolve().parents[2] / "src/core"
_PATIENCE = 900  # seconds


def _first_failure(bug: Bug, compiler: str, rest: str, work: Path) -> Optional[str]:
    source = (_CORE / bug.file).read_text()
    if source.count(bug.right) != 1:
        sys.exit(f"{bug.file} must hold this once: {bug.right}")
    planted, program = work / "src/core" / bug.file, work / "core_test"
    planted.parent.mkdir(parents=True)
    planted.write_text(source.replace(bug.right, bug.wrong))
    name, *flags = shlex.split(compiler)
    subprocess.run([name, f"-iquote{work}", *flags, "-w", "-o", str(program),
                    *shlex.split(rest)], check=True)
    result = subprocess.run([program, "--gtest_fail_fast"], capture_output=True, text=True,
                            errors="replace", timeout=_PATIENCE)
    tests = [line.split()[-1] for line in result.stdout.splitlines() if line.startswith("[ RUN")]
    failed = [test for test in tests if f"FAILED  ] {test}" in result.stdout]
    return (failed or tests[-1:])[0] if result.returncode != 0 else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", help="the command, with its flags")
    parser.add_argument("rest", help="the core's unity file, the tests and their libraries")
    parser.add_argument("--only", default="", help="the bugs whose description matches this")
    arguments = parser.parse_args()
    survivors = 0
    for bug in (bug for bug in BUGS if re.search(arguments.only, bug.what)):
        with tempfile.TemporaryDirectory() as work:
            test = _first_failure(bug, arguments.compiler, arguments.rest, Path(work))
        print(f"caught    {bug.what}: {test}" if test else f"SURVIVED  {bug.what}", flush=True)
        survivors += test is None
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
