"""The two files that an attempt at a task appends to: its records, and its log."""

import os
import re
from collections import deque
from pathlib import Path

from .plan import encode
from .records import RECORDS, Record

KEPT_BYTES = 8 << 20  # of the head of a command's output, and again of its tail
COLOUR_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0-9A-Z])")


def as_text(data: bytes) -> str:
    """Output as every regex of a config sees it."""
    return re.sub("\r\n?", "\n", COLOUR_CODES.sub("", data.decode("utf-8-sig", errors="replace")))


class Journal:
    def __init__(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.artifacts = folder / name
        self._records = folder / f"{name}{RECORDS}"
        self._log = (folder / f"{name}.log").open("xb")
        self._has_unsaved_output = False

    @property
    def position(self) -> int:
        return self._log.tell()

    def heading(self, text: str) -> None:
        self._log.write(f"\n==== {text}\n".encode(errors="replace"))

    def write(self, output: bytes) -> None:
        self._log.write(output)
        self._log.flush()
        self._has_unsaved_output = True

    def read(self, span: list[int]) -> str:
        self._log.flush()
        with open(self._log.name, "rb") as log:
            log.seek(span[0])
            return log.read(span[1] - span[0]).decode(errors="replace")

    def record(self, record: Record, durable: bool = True) -> None:
        """The log goes first, so that no record points at output that is not there."""
        self._log.flush()
        if durable and self._has_unsaved_output:
            os.fsync(self._log.fileno())
            self._has_unsaved_output = False
        with self._records.open("ab") as file:  # closed each time, which makes NFS send it to the server
            file.write(encode(record) + b"\n")
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def close(self) -> None:
        self._log.close()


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
