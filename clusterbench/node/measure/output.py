"""One command's output on its way into the log.

The command must never wait for the shared file system, or for secrets to be masked. So its output first goes to a file
on the node. While it runs, a thread passes on a little for `logs --follow`; the rest follows once it has ended.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from collections import deque
from pathlib import Path

from ..format.journal import KEPT_BYTES, WHOLE_BYTES, Journal
from ..system.files import write_all
from ..system.secrets import Secrets

LIVE_PAUSE, LIVE_BYTES = 0.2, 1 << 16  # seconds, and what is passed on after each pause
BLOCK = 1 << 20
LONGEST_LINE = 1 << 16


class Output:
    def __init__(self, journal: Journal, secrets: Secrets, scratch: Path) -> None:
        self._journal, self._secrets, self._masker = journal, secrets, secrets.masking(journal.write)
        self._spool = tempfile.TemporaryFile(buffering=0, dir=scratch)  # noqa: SIM115
        self._size = self._spooled = self._logged = 0
        self._tail: deque[bytes] = deque()  # of what the spool has no room for
        self._tail_size = 0
        self.dropped = 0
        self.span = [journal.position] * 2
        self._error: OSError | None = None
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._log_while_running, daemon=True)
        self._thread.start()

    def write(self, data: bytes) -> None:
        self._size += len(data)
        head = data[: WHOLE_BYTES - self._spooled]
        write_all(self._spool.fileno(), head)
        self._spooled += len(head)
        if rest := data[len(head) :]:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= KEPT_BYTES:
                self._tail_size -= len(self._tail.popleft())

    def close(self) -> None:
        self._has_ended.set()
        self._thread.join()
        with self._spool:
            if self._error:
                raise self._error
            if self._size > WHOLE_BYTES:
                self._log_head_and_tail()
            else:
                self._log_up_to(self._size)
                self._masker.close()
        self.span[1] = self._journal.position

    def _log_while_running(self) -> None:
        try:
            while not self._has_ended.wait(LIVE_PAUSE):
                self._log_up_to(min(self._spooled, self._logged + LIVE_BYTES, WHOLE_BYTES - 2 * KEPT_BYTES))
        except OSError as error:
            self._error = error

    def _log_up_to(self, end: int) -> None:
        while self._logged < end:
            data = os.pread(self._spool.fileno(), min(BLOCK, end - self._logged), self._logged)
            self._masker.write(data)
            self._logged += len(data)

    def _log_head_and_tail(self) -> None:
        """A number or a secret that is cut in two must not show. So the notice follows the head at once, without
        what the masker holds back, and the tail starts with a whole line."""
        self._log_up_to(KEPT_BYTES)
        lacking = max(0, KEPT_BYTES - self._tail_size)
        tail = os.pread(self._spool.fileno(), lacking, self._spooled - lacking) + b"".join(self._tail)
        tail = tail[tail.find(b"\n", 0, LONGEST_LINE) + 1 or LONGEST_LINE :]
        self.dropped = self._size - (self._journal.position - self.span[0]) - len(tail)
        self._journal.write(b"[... %d bytes of output dropped ...]\n" % self.dropped)
        with contextlib.closing(self._secrets.masking(self._journal.write)) as masker:
            masker.write(tail)
