"""What the attempts have printed and kept, as text."""

import glob
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from os.path import normpath
from pathlib import Path
from sys import intern
from typing import BinaryIO

from clusterbench.node.format.journal import KEPT_BYTES, WHOLE_BYTES, as_text
from clusterbench.node.format.records import Record
from clusterbench.run_results.metrics.texts import Absent, Cleaned, Extract, TextOf, Truncated, Unreadable
from clusterbench.run_results.model import Attempt

TAIL_BYTES, TAIL_LINES = 2000, 15
CHUNK_BYTES = 1 << 20
NOTICE = re.compile(rb"\[\.\.\. \d+ bytes of output dropped \.\.\.\]")
EXTRACTS = ".extracts.gz"


def extracts_file(log: str) -> str:
    """What takes a log's place after `clean`: JSON with the extract of each measurement, by its `span_key`."""
    return log.removesuffix(".log") + EXTRACTS


def span_key(attempt: Attempt) -> str:
    return "{}-{}".format(*attempt.log_span)


class SavedOutput:
    """`root` is a folder on this machine that holds the run's files. Close it after each task."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._logs: dict[str, BinaryIO] = {}  # kept open, since one holds many measurements
        self._extracts: dict[str, dict[str, Extract]] = {}  # by log
        self.found_short_log = self.found_no_file = False

    def texts(self, attempt: Attempt, record: Record) -> TextOf:
        texts: dict[str | None, str] = {}

        def text_of(file: str | None) -> str:
            if file not in texts:
                if sum(map(len, texts.values())) > KEPT_BYTES:  # large ones are held one at a time
                    texts.clear()
                texts[file] = self._kept(attempt, record, file) if file else self._output(attempt, record)
            return texts[file]

        return text_of

    def tail(self, attempt: Attempt) -> str:
        start, end = attempt.log_span
        text = as_text(self._read(attempt.log, max(start, end - TAIL_BYTES), end))
        if end - start > TAIL_BYTES:
            text = re.sub(r"\A\S+\s", "", text)  # half a word could be half a secret, which no mask would find
        return intern("\n".join(text.rstrip().splitlines()[-TAIL_LINES:]))

    def _output(self, attempt: Attempt, record: Record) -> str:
        (start, end), log = attempt.log_span, attempt.log
        if end > start and not self._read(log, end - 1, end):
            if (extract := self._extracts_of(log).get(span_key(attempt))) is not None:
                raise Cleaned(extract)
            self.found_short_log = True
            raise Unreadable("its saved output is cut short or not visible yet; try again, or use `run --retry-failed`")
        if dropped := record.get("dropped"):
            limit = WHOLE_BYTES if end - start + dropped > WHOLE_BYTES else 2 * KEPT_BYTES  # as earlier releases had it
            head = self._read(log, start, min(end, start + KEPT_BYTES))
            raise _truncated("the output", limit, head, self._read(log, max(start, end - KEPT_BYTES), end))
        return "".join(_decoded(self._logs[log], start, end)) if end > start else ""

    def _extracts_of(self, log: str) -> dict[str, Extract]:
        if log not in self._extracts:
            name = extracts_file(log)
            try:
                self._extracts[log] = json.loads(gzip.decompress((self._root / name).read_bytes()))
            except FileNotFoundError:
                return {}
            except (gzip.BadGzipFile, zlib.error, EOFError, ValueError):
                raise Unreadable(f"{name} is damaged; restore it from a copy, or use `deploy --retry-failed`") from None
        return self._extracts[log]

    def _read(self, log: str, start: int, end: int) -> bytes:
        if log not in self._logs:
            try:
                self._logs[log] = (self._root / log).open("rb")
            except FileNotFoundError:
                return b""
        self._logs[log].seek(start)
        return self._logs[log].read(end - start)

    def _kept(self, attempt: Attempt, record: Record, file: str) -> str:
        sizes = {path: path.stat().st_size for path in self._written(attempt, record, file)}
        if sum(sizes.values()) > WHOLE_BYTES:
            paths = list(sizes)
            with paths[0].open("rb") as first, paths[-1].open("rb") as last:
                last.seek(max(0, sizes[paths[-1]] - KEPT_BYTES))
                raise _truncated(file, WHOLE_BYTES, first.read(KEPT_BYTES), last.read())
        chunks = []
        for path, size in sizes.items():
            with path.open("rb") as stream:
                chunks += ["\n", *_decoded(stream, 0, size)]
        return "".join(chunks[1:])

    def _written(self, attempt: Attempt, record: Record, file: str) -> list[Path]:
        """The file of that name; failing that, all that match it as a pattern, in the order of their names."""
        folder, names = self._root / attempt.artifacts, []
        if attempt.artifacts:
            found = [file] if (folder / file).is_file() else glob.glob(file, root_dir=folder, recursive=True)
            names = sorted(normpath(name) for name in found if (folder / name).is_file())
        if not names:
            self.found_no_file = True
            raise Absent(f"there is no {file}: the command did not write it, or it ran before the config named it")
        if appended := set(record.get("appended", ())).intersection(names):
            raise Unreadable(
                f"{min(appended)} was there before the command, which only added to it; take it out of `files`, or "
                "remove it in `before`"
            )
        unwritten = set(record.get("unwritten", ()))
        if unwritten.issuperset(names):
            cause = f"{names[0]} was shipped or built, and the command did not write it"
            raise Absent(cause, clue=cause)
        return [folder / name for name in names if name not in unwritten]

    def close(self) -> None:
        self._extracts.clear()
        while self._logs:
            self._logs.popitem()[1].close()


def _decoded(stream: BinaryIO, start: int, end: int) -> Iterator[str]:
    """In chunks of whole lines, since each step from bytes to text makes a copy."""
    stream.seek(start)
    while chunk := stream.read(min(CHUNK_BYTES, end - stream.tell())):
        yield as_text(chunk + stream.readline(end - stream.tell()))


def _truncated(what: str, limit: int, head: bytes, tail: bytes) -> Truncated:
    """A line that may have been cut is left out of either end."""
    return Truncated(
        f"{what} is over the limit of {limit >> 20} MiB, and this needs all of it; print less, or filter it in the "
        "command, as with grep",
        as_text(NOTICE.split(head)[0]).rpartition("\n")[0],
        as_text(NOTICE.split(tail)[-1]).partition("\n")[2],
    )
