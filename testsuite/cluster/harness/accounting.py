"""A private MariaDB and slurmdbd."""

from pathlib import Path
from typing import Mapping

from .configuration import CLUSTER_NAME, setting_lines
from .sandbox import Sandbox
from .waiting import wait_for

_LEAN_DATABASE = ("--innodb-buffer-pool-size=32M", "--innodb-log-file-size=8M",
                  "--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync",
                  "--innodb-doublewrite=0", "--innodb-file-per-table=0", "--debug-no-sync")


def start_accounting(sandbox: Sandbox, directory: Path, environment: Mapping[str, str],
                     stock_plugins: Path, auth_type: str) -> None:
    """Returns when slurmdbd answers."""
    _start_database(sandbox, directory, environment["PATH"])
    configuration = directory / "slurmdbd.conf"
    configuration.write_text("\n".join(setting_lines({
        "AuthType": auth_type,
        "AuthInfo": f"socket={directory}/munge.socket",
        "DbdHost": "localhost",
        "DbdAddr": "127.0.0.1",
        "SlurmUser": "root",
        "PidFile": f"{directory}/slurmdbd.pid",
        "LogFile": "/dev/null",
        "PluginDir": str(stock_plugins),
        "StorageType": "accounting_storage/mysql",
        "StorageHost": "127.0.0.1",
        "StorageUser": "root",
    })) + "\n")
    configuration.chmod(0o600)
    sandbox.spawn(["slurmdbd", "-D"], environment, directory / "log/slurmdbd.log")
    probe = ["sacctmgr", "show", "cluster"]
    wait_for(lambda: sandbox.run(probe, environment, check=False).returncode == 0, "slurmdbd")
    sandbox.run(["sacctmgr", "--immediate", "add", "cluster", CLUSTER_NAME], environment)


def _start_database(sandbox: Sandbox, directory: Path, path: str) -> None:
    options = ["--no-defaults", "--user=root", f"--datadir={directory}/database",
               f"--tmpdir={directory}/spool", *_LEAN_DATABASE]
    (directory / "database").mkdir(mode=0o700)
    sandbox.run(["mariadb-install-db", *options, "--skip-test-db", "--force"], {"PATH": path})
    # An empty database. Left to create it, slurmdbd reuses a handle that newer connectors reset.
    (directory / "database/slurm_acct_db").mkdir()
    socket = directory / "database/socket"
    # It needs no passwords, since only this sandbox can reach it.
    sandbox.spawn(["mariadbd", *options, "--skip-grant-tables", f"--socket={socket}",
                   "--port=3306", "--bind-address=127.0.0.1"],
                  {"PATH": path}, directory / "log/mariadbd.log")
    wait_for(socket.exists, "MariaDB")
