"""Namespaces that hold a cluster's processes, and end them all when their owner goes."""

import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Mapping, Optional, Sequence

from .waiting import PATIENCE, wait_for

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Slurm's address lookup fails when 127.0.0.1 is the only address. `cat` ends when the owner's
# end of the pipe closes, however the owner dies, and the kernel then kills the whole namespace.
_SETUP = """
ip link set lo up
ip address add 127.0.0.2/8 dev lo
echo localhost >/proc/sys/kernel/hostname
echo ready
exec cat
"""


class CommandFailed(Exception):
    def __init__(self, result: "subprocess.CompletedProcess[str]") -> None:
        super().__init__(f"{shlex.join(result.args)} exited with {result.returncode}:\n"
                         f"{result.stdout}{result.stderr}")
        self.result = result


class Daemon:
    """A process that stays in the foreground inside a sandbox."""

    def __init__(self, entry: "subprocess.Popen[bytes]") -> None:
        self._entry = entry

    @property
    def alive(self) -> bool:
        return self._entry.poll() is None

    @property
    def pid(self) -> int:
        """Its id as seen from outside the sandbox."""
        children = Path(f"/proc/{self._entry.pid}/task/{self._entry.pid}/children")
        return int(wait_for(lambda: children.read_text().split(), "the daemon to be forked")[0])

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Returns its exit status, which is minus the signal if one killed it."""
        if self.alive:
            os.kill(self.pid, how)
        return self.wait()

    def wait(self) -> int:
        return self._entry.wait(PATIENCE)


class Sandbox:
    """Private network, mount, PID, IPC and host name namespaces."""

    def __init__(self, directory: Path) -> None:
        self._daemons: list[Daemon] = []
        self._keeper = subprocess.Popen(
            ["unshare", "--net", "--mount", "--pid", "--ipc", "--uts", "--mount-proc",
             "--kill-child", "tini", "--", "sh", "-ec", _SETUP],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            cwd=directory, env={"PATH": SYSTEM_PATH}, start_new_session=True)
        assert self._keeper.stdout
        answer = self._keeper.stdout.readline()
        if answer != "ready\n":
            self.close()
            raise RuntimeError(f"a private cluster needs root and namespaces: {answer.strip()}")

    def enter(self, command: Sequence[str], environment: Mapping[str, str]) -> list[str]:
        """The command line that runs a command inside, with exactly this environment."""
        keeper = self._keeper.pid
        return ["nsenter", f"--target={keeper}", "--net", "--mount", "--ipc", "--uts", "--root",
                "--wd", f"--pid=/proc/{keeper}/ns/pid_for_children", "env", "-i",
                *(f"{name}={value}" for name, value in environment.items()), *command]

    def run(self, command: Sequence[str], environment: Mapping[str, str], check: bool = True,
            stdin: Optional[str] = None,
            timeout: float = 2 * PATIENCE) -> "subprocess.CompletedProcess[str]":
        result = subprocess.run(self.enter(command, environment), input=stdin or "", text=True,
                                errors="replace", capture_output=True, timeout=timeout)
        result.args = list(command)
        if check and result.returncode != 0:
            raise CommandFailed(result)
        return result

    def spawn(self, command: Sequence[str], environment: Mapping[str, str], output: Path) -> Daemon:
        with output.open("ab") as file:
            daemon = Daemon(subprocess.Popen(
                self.enter(command, environment), stdin=subprocess.DEVNULL, stdout=file,
                stderr=file, start_new_session=True))
        self._daemons.append(daemon)
        return daemon

    def listens(self, port: int) -> bool:
        sockets = Path(f"/proc/{self._keeper.pid}/net/tcp").read_text()
        return f":{port:04X} 00000000:0000 0A" in sockets

    def close(self) -> None:
        self._keeper.communicate(timeout=PATIENCE)
        for daemon in self._daemons:
            daemon.wait()
