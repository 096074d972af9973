"""A Debian root that holds nothing of this checkout."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Iterable

from harness.sandbox import SYSTEM_PATH, CommandFailed

ENVIRONMENT = {"PATH": SYSTEM_PATH, "LC_ALL": "C", "HOME": "/root",
               "DEBIAN_FRONTEND": "noninteractive"}
_MOUNT_PROC = 'mount -t proc proc "$0/proc" && exec chroot "$0" bash -ec "$1"'


def run(*command: object) -> str:
    """Runs a command outside the chroot."""
    words = [str(word) for word in command]
    result = subprocess.run(words, env=ENVIRONMENT, stdin=subprocess.DEVNULL, text=True,
                            capture_output=True)
    if result.returncode != 0:
        raise CommandFailed(result)
    return result.stdout


class Chroot:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, name: str) -> Path:
        return self.root / name.lstrip("/")

    def shell(self, script: str) -> str:
        """Runs a script as the administrator would, with the network that apt needs."""
        return run("unshare", "--mount", "--pid", "--fork", "sh", "-c", _MOUNT_PROC, self.root,
                   script)

    def receive(self, files: Iterable[Path], directory: str) -> None:
        self.path(directory).mkdir(parents=True)
        for file in files:
            shutil.copy(file, self.path(directory))

    def version_of(self, package: str) -> str:
        return self.shell(f"dpkg-query -W -f='${{Version}}' {package}")

    def packages(self) -> set[str]:
        return set(self.shell("dpkg-query -W -f='${Package} '").split())

    def system_files(self) -> set[str]:
        return {os.path.join(directory, name).removeprefix(str(self.root))
                for top in ("etc", "opt", "usr")
                for directory, _, names in os.walk(self.root / top) for name in names}

    def configuration(self) -> dict[str, bytes]:
        """All of /etc, but for the linker's cache, which follows the libraries."""
        return {str(file): file.read_bytes() for file in self.path("/etc").rglob("*")
                if file.is_file() and not file.is_symlink() and file.name != "ld.so.cache"}

    def service_requests(self) -> str:
        return self.path("/var/log/service-requests").read_text()
