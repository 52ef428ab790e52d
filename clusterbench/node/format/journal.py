"""The two files that an attempt at a task appends to: its records, and its log."""

import os
import re
from pathlib import Path

from ..system.files import write_all
from .records import RECORDS, Record
from .seal import Sealer

KEPT_BYTES = 8 << 20  # of the head of a command's output, and again of its tail
WHOLE_BYTES = 256 << 20  # the longest output that is kept whole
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
