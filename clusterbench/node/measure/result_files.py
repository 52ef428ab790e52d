"""Telling the kept files that a measurement wrote from those that were shipped or built."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from ..format.records import Record
from ..system.secrets import Secrets
from .workspace import matching


class EarlierFiles:
    """Those of a working folder's files that are to be kept, and are there before the measurement begins."""

    def __init__(self, patterns: Iterable[str], folder: Path) -> None:
        self._folder = folder
        statuses = {path: path.stat() for path in matching(patterns, folder)}
        self._files = {path: (status, _checksum(path, status.st_size)) for path, status in statuses.items()}

    def forget_removed(self) -> None:
        self._files = {path: earlier for path, earlier in self._files.items() if path.is_file()}

    def fields(self, secrets: Secrets) -> Record:
        """For the record: which of them are `unwritten`, and which were only `appended` to."""
        record: Record = {}
        for path, (earlier, checksum) in sorted(self._files.items()):
            if not os.access(path, os.R_OK) or not path.is_file() or _checksum(path, earlier.st_size) != checksum:
                continue
            now, name = path.stat(), secrets.masked(str(path.relative_to(self._folder)))
            if now.st_size > earlier.st_size > 0:
                record.setdefault("appended", []).append(name)
            elif (now.st_size, now.st_mtime_ns) == (earlier.st_size, earlier.st_mtime_ns):
                record.setdefault("unwritten", []).append(name)
        return record


def _checksum(path: Path, length: int) -> bytes:
    """Of its first bytes."""
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(min(1 << 20, length - file.tell())):
            checksum.update(block)
    return checksum.digest()
