"""The two files that an attempt at a task appends to: its records, and its log."""

import os
import re
from collections import deque
from pathlib import Path

from ..system.files import write_all
from .records import RECORDS, Record
from .seal import Sealer

KEPT_BYTES = 8 << 20  # of the head of a command's output, and again of its tail
COLOUR_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0-9A-Z])")


def as_text(data: bytes) -> str:
    """Output as every regex of a config sees it."""
    text = data.decode(errors="replace").removeprefix("\ufeff")
    return COLOUR_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


class Journal:
    def __init__(self, folder: Path, name: str, sealer: Sealer) -> None:
        """The folder must exist."""
        self.artifacts, self._sealer = folder / name, sealer
        self.position = 0  # the log's length
        self._log = os.open(f"{self.artifacts}.log", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            # Each write reaches the disk before it returns. So other machines see a record at once, on NFS too.
            self._records = os.open(f"{self.artifacts}{RECORDS}", os.O_WRONLY | os.O_CREAT | os.O_DSYNC, 0o666)
        except OSError:
            os.close(self._log)
            raise
        self._has_unsaved_output = False

    def heading(self, text: str) -> None:
        self._add_to_log(f"\n==== {text}\n".encode(errors="replace"))

    def write(self, output: bytes) -> None:
        if output:
            self._has_unsaved_output = True
            self._add_to_log(output)

    def _add_to_log(self, data: bytes) -> None:
        write_all(self._log, data)
        self.position += len(data)

    def read(self, span: list[int]) -> str:
        return os.pread(self._log, span[1] - span[0], span[0]).decode(errors="replace")

    def record(self, record: Record) -> None:
        """The log goes first, so that no record points at output that is not there."""
        if self._has_unsaved_output:
            os.fsync(self._log)
            self._has_unsaved_output = False
        write_all(self._records, self._sealer.line(record))

    def close(self) -> None:
        os.close(self._records)
        os.close(self._log)


class Output:
    """One command's output on its way into the log. Past the cap, the middle is dropped."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._room = KEPT_BYTES
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self.dropped = 0
        self.span = [journal.position] * 2

    def write(self, data: bytes) -> None:
        head, rest = data[: self._room], data[self._room :]
        if head:
            self._journal.write(head)
            self._room -= len(head)
        if rest:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= KEPT_BYTES:
                size = len(self._tail.popleft())
                self._tail_size -= size
                self.dropped += size

    def close(self) -> None:
        tail = b"".join(self._tail)
        if self.dropped:
            # A number that is cut in two must not look whole. So the notice follows the head at once, and the tail
            # starts with a whole line.
            half_line = tail.find(b"\n", 0, 1 << 16) + 1
            self.dropped += half_line
            tail = b"[... %d bytes of output dropped ...]\n" % self.dropped + tail[half_line:]
        if tail:
            self._journal.write(tail)
        self.span[1] = self._journal.position
