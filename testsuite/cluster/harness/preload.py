"""Builds the libraries that tests load into Slurm's daemons."""

import subprocess
from pathlib import Path

_SOURCES = Path(__file__).parents[1] / "preload"


def build_preload(source: str, directory: Path, *flags: str) -> str:
    """Returns the value for LD_PRELOAD."""
    library = directory / Path(source).with_suffix(".so")
    compiler = ["c++", "-std=c++20"] if source.endswith(".cpp") else ["cc"]
    subprocess.run([*compiler, "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", *flags, "-o",
                    str(library), str(_SOURCES / source), "-ldl"], check=True)
    return str(library)
