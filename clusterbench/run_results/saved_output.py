"""What the attempts have printed and kept, as text."""

import glob
import re
from pathlib import Path
from sys import intern
from typing import BinaryIO

from clusterbench.node.format.journal import as_text
from clusterbench.run_results.metrics.output import TextOf
from clusterbench.run_results.metrics.sources import Absent, Unreadable
from clusterbench.run_results.model import Attempt

TAIL_BYTES, TAIL_LINES = 2000, 15


class SavedOutput:
    """`root` is a folder on this machine that holds the run's files. Close it after each task."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._logs: dict[str, BinaryIO] = {}  # kept open, since one holds many measurements
        self.found_short_log = self.found_no_file = False

    def texts(self, attempt: Attempt) -> TextOf:
        texts: dict[str | None, str] = {}

        def text_of(file: str | None) -> str:
            if file not in texts:
                texts[file] = "\n".join(map(as_text, self._kept(attempt, file))) if file else self._output(attempt)
            return texts[file]

        return text_of

    def tail(self, attempt: Attempt) -> str:
        start, end = attempt.log_span
        text = as_text(self._read(attempt.log, max(start, end - TAIL_BYTES), end))
        if end - start > TAIL_BYTES:
            text = re.sub(r"\A\S+\s", "", text)  # half a word could be half a secret, which no mask would find
        return intern("\n".join(text.rstrip().splitlines()[-TAIL_LINES:]))

    def _output(self, attempt: Attempt) -> str:
        start, end = attempt.log_span
        if len(data := self._read(attempt.log, start, end)) < end - start:
            self.found_short_log = True
            raise Unreadable("its saved output is cut short or not visible yet; try again, or use `run --retry-failed`")
        return as_text(data)

    def _read(self, log: str, start: int, end: int) -> bytes:
        if log not in self._logs:
            try:
                self._logs[log] = (self._root / log).open("rb")
            except FileNotFoundError:
                return b""
        self._logs[log].seek(start)
        return self._logs[log].read(end - start)

    def _kept(self, attempt: Attempt, file: str) -> list[bytes]:
        """The file of that name; failing that, all that match it as a pattern, in the order of their names."""
        folder, paths = self._root / attempt.artifacts, []
        if attempt.artifacts:
            names = [file] if (folder / file).is_file() else glob.glob(file, root_dir=folder, recursive=True)
            paths = [folder / name for name in sorted(names) if (folder / name).is_file()]
        if not paths:
            self.found_no_file = True
            raise Absent(f"there is no {file}: the command did not write it, or it ran before the config named it")
        return [path.read_bytes() for path in paths]

    def close(self) -> None:
        while self._logs:
            self._logs.popitem()[1].close()
