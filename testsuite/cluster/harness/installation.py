"""Which Slurm a cluster runs, and with which select plugin."""

import enum
import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional


class Select(enum.Enum):
    LEDGER = "ledger"
    SHADOW = "shadow"  # our plugin under the stock name
    CONS_TRES = "cons_tres"
    CONS_RES = "cons_res"

    @property
    def is_ours(self) -> bool:
        return self in (Select.LEDGER, Select.SHADOW)

    @property
    def select_type(self) -> str:
        names = {Select.LEDGER: "cons_tres_ledger", Select.SHADOW: "cons_tres"}
        return "select/" + names.get(self, self.value)


@dataclass(frozen=True)
class Installation:
    slurm_prefix: Path = Path("/usr")
    ledger_prefix: Optional[Path] = None
    select: Select = Select.LEDGER

    @staticmethod
    def from_environment() -> "Installation":
        """Reads SLURM_PREFIX, LEDGER_PREFIX and LEDGER_SELECT."""
        prefix = os.environ.get("LEDGER_PREFIX")
        return Installation(Path(os.environ.get("SLURM_PREFIX", "/usr")).absolute(),
                            Path(prefix).absolute() if prefix else None,
                            Select(os.environ.get("LEDGER_SELECT", "ledger")))

    @functools.cached_property
    def release(self) -> tuple[int, int]:
        """(22, 5) for Slurm 22.05."""
        text = subprocess.check_output([self.slurm_prefix / "sbin/slurmctld", "-V"], text=True)
        major, minor = text.split()[1].split(".")[:2]
        return int(major), int(minor)

    @functools.cached_property
    def stock_plugins(self) -> Path:
        for pattern in ("lib*/slurm", "lib/*/slurm", "lib/*/slurm-wlm"):
            for plugin in self.slurm_prefix.glob(f"{pattern}/select_linear.so"):
                return plugin.parent
        raise FileNotFoundError(f"Slurm's own plugins are not under {self.slurm_prefix}")

    @property
    def our_plugins(self) -> Path:
        if self.ledger_prefix is None:
            raise FileNotFoundError("name the prefix where slurm-ledger is installed, "
                                    "with --ledger-prefix or LEDGER_PREFIX")
        return self.ledger_prefix / "lib/slurm"

    def test_library(self, name: str) -> Path:
        """A preloaded library that needs Slurm's private headers, and so comes from the build."""
        directory = os.environ.get("LEDGER_TEST_LIBRARIES")
        path = Path(directory or self.our_plugins.parent / "slurm-ledger-tests") / f"{name}.so"
        if not path.exists():
            raise FileNotFoundError(f"{path} is missing: run 'make install-test-libraries'")
        return path

    @functools.cached_property
    def sanitizer_runtimes(self) -> list[str]:
        """What Slurm's programs must preload before they can load a sanitized build of ours."""
        plugins = sorted(self.our_plugins.glob("select_*.so")) if self.ledger_prefix else []
        needed = subprocess.check_output(["ldd", plugins[0]], text=True) if plugins else ""
        runtimes = re.findall(r"=> (\S+/lib[at]san\.so\S*)", needed)
        # The runtime intercepts `throw` only if the C++ library is there from the start.
        return runtimes and runtimes + re.findall(r"=> (\S+/libstdc\+\+\.so\S*)", needed)
