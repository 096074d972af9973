"""Keeps the rounds of a run in a file, so that they can be judged again or reused."""

import pickle
import threading
import zipfile
from pathlib import Path
from typing import Iterator, Literal, Optional

from .rounds import Round


class Archive:
    """The rounds are pickled, so read only a file that you made."""

    def __init__(self, path: Path, mode: Literal["r", "w"]) -> None:
        self._file = zipfile.ZipFile(path, mode, zipfile.ZIP_DEFLATED, compresslevel=1)
        self._lock = threading.Lock()

    @property
    def seed(self) -> int:
        return int(self._file.comment)

    @seed.setter
    def seed(self, seed: int) -> None:
        self._file.comment = str(seed).encode()

    def add(self, played: Round) -> None:
        data = pickle.dumps(played)
        with self._lock:
            self._file.writestr(f"{played.scenario.name}/{played.index}", data)

    def find(self, scenario: str, index: int) -> Optional[Round]:
        name = f"{scenario}/{index}"
        return self._read(name) if name in self._file.namelist() else None

    def __iter__(self) -> Iterator[Round]:
        return map(self._read, self._file.namelist())

    def close(self) -> None:
        self._file.close()

    def _read(self, name: str) -> Round:
        with self._lock:
            played: Round = pickle.loads(self._file.read(name))
        return played
