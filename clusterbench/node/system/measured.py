"""A command's process, with the CPU time and memory that it and its children use."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from . import processes

# Linux counts the memory of the process that starts a program into that program's peak, and the worker is larger than
# many a benchmark. So a small shell forks the command, says its id, and exits, which makes the worker its parent. The
# command waits for a line on its input, so that none of this is timed.
HAND_OVER = """set -m; (read -r _ && exec -a "$0" "$@" </dev/null) & echo $! >&0"""
IS_LINUX = sys.platform == "linux"


class MeasuredProcess:
    """It leads a process group of its own. Elsewhere than on Linux, it starts at once."""

    def __init__(self, argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        self.cpu_seconds, self.peak_memory = 0.0, 0
        self._status: int | None = None
        self._gate, shells_end = socket.socketpair()
        program = [processes.find(argv[0]), *argv[1:]]  # by our PATH, not by one that the config sets
        # With -p, the shell reads no BASH_ENV.
        shell = [processes.find("bash"), "--norc", "-p", "-c", HAND_OVER, argv[0]] if IS_LINUX else []
        with shells_end:
            self._child = subprocess.Popen(
                [*shell, *program],
                cwd=folder,
                env=env,
                stdin=shells_end.fileno() if shell else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        assert self._child.stdout
        self.output, self.pid = self._child.stdout, self._child.pid
        if shell:
            if self._child.wait():
                raise ChildProcessError(0, "the shell could not start it")
            self.pid = int(self._gate.recv(32))

    def start(self) -> None:
        with self._gate, contextlib.suppress(BrokenPipeError):
            self._gate.sendall(b"\n")

    def poll(self) -> int | None:
        """Its exit status, 128 + n for signal n; None while it runs."""
        if self._status is None:
            self._status = self._reap(self.pid, os.WNOHANG)
        return self._status

    def end(self, grace: float, spared: Collection[int]) -> bool:
        """Kill it and all that it has started. True if it has left a process behind that had not ended by itself.

        With `grace`, it first gets SIGTERM and that many seconds.
        """
        deadline = time.monotonic() + grace
        if grace and self.poll() is None:
            processes.kill_group(self.pid, signal.SIGTERM)
            while self.poll() is None and time.monotonic() < deadline:
                time.sleep(0.02)
        processes.kill_group(self.pid)
        if self._status is None:
            self._status = self._reap(self.pid, 0)
        any_killed, spared = False, set(spared)
        while orphans := processes.children() - spared:  # a dead child's own children become ours in turn
            for orphan in orphans:
                try:
                    os.kill(orphan, signal.SIGKILL)
                    any_killed |= self._reap(orphan, 0) == 128 + signal.SIGKILL
                except OSError:
                    spared.add(orphan)
        return any_killed

    def _reap(self, pid: int, options: int) -> int | None:
        ended, status, usage = os.wait4(pid, options)
        if not ended:
            return None
        self.cpu_seconds += usage.ru_utime + usage.ru_stime
        self.peak_memory = max(self.peak_memory, usage.ru_maxrss * 1024 if IS_LINUX else usage.ru_maxrss)
        return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
