"""The two files that an attempt at a task appends to: its records, and its log."""

import os
import re
import threading
from pathlib import Path

from ..system.files import write_all
from .records import RECORDS, Record
from .seal import Sealer

KEPT_BYTES = 8 << 20  # of the head of a command's output, and again of its tail
WHOLE_BYTES = 256 << 20  # the longest output that is kept whole
SHORT, BATCH_TIME = 0.1, 1  # seconds
COLOUR_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0-9A-Z])")


def as_text(data: bytes) -> str:
    """Output as every regex of a config sees it."""
    text = data.decode(errors="replace").removeprefix("\ufeff")
    return COLOUR_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


class Journal:
    def __init__(self, folder: Path, name: str, sealer: Sealer, may_batch: bool = False) -> None:
        """The folder must exist."""
        self._may_batch, self._is_batching, self._lock = may_batch, False, threading.Lock()
        self._waiting: list[bytes] = []  # records that are not written yet
        self._timer: threading.Timer | None = None
        self._error: OSError | None = None  # of that timer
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
            self._add_to_log(output)
            self._has_unsaved_output = True

    def _add_to_log(self, data: bytes) -> None:
        write_all(self._log, data)
        self.position += len(data)

    def read(self, span: list[int]) -> str:
        return os.pread(self._log, span[1] - span[0], span[0]).decode(errors="replace")

    def record(self, record: Record) -> None:
        """It is on the disk when this returns, unless it follows a short measurement that has passed.

        Then it waits a second for others. A power loss costs that second's work, which is measured again.
        """
        with self._lock:
            if self._error:
                raise self._error
            self._waiting.append(self._sealer.line(record))
        if record["status"] != "started" or "step" in record:
            self._is_batching = self._may_batch and record["status"] == "ok" and record["seconds"] < SHORT
        if not self._is_batching:
            self._save()
        elif not self._timer:
            self._timer = timer = threading.Timer(BATCH_TIME, self._save_later)
            timer.start()

    def _save(self) -> None:
        """The log goes first, so that no record points at output that is not there."""
        with self._lock:
            if self._waiting and self._has_unsaved_output:
                self._has_unsaved_output = False
                os.fsync(self._log)
            lines, self._waiting = self._waiting, []
            write_all(self._records, b"".join(lines))

    def _save_later(self) -> None:
        self._timer = None
        try:
            self._save()
        except OSError as error:
            self._error = error

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        try:
            self._save()
        finally:
            os.close(self._records)
            os.close(self._log)
        if self._error:
            raise self._error
