"""A command's process, with the CPU time and memory that it and its children use."""

from __future__ import annotations

import os
import shlex
import signal
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from . import processes
from .spares import IS_LINUX, Spares

VARYING = ("CLUSTERBENCH_REPEAT", "PWD", "OLDPWD")  # a spare gets these only with its command
SHELL_OPTIONS = ("SHELLOPTS", "BASHOPTS")  # a spare would pass on its own instead, and bash cannot assign them


class MeasuredProcess:
    """It leads a process group of its own."""

    def __init__(
        self, spares: Spares, argv: Sequence[str], folder: Path, env: Mapping[str, str], errors: Path | None = None
    ) -> None:
        """Its standard error joins its output, unless it goes to the file `errors`."""
        self.cpu_seconds, self.peak_memory = 0.0, 0
        self._status: int | None = None
        lasting = dict(env)
        own = [f"{name}={lasting.pop(name)}" for name in VARYING if name in lasting]
        options = [f"{name}={lasting.pop(name)}" for name in SHELL_OPTIONS if name in lasting]
        program = [processes.find(argv[0]), *argv[1:]]  # by our PATH, not by one that the config sets
        steps = [["cd", "--", os.path.abspath(folder)], ["unset", "OLDPWD"], ["export", *own]]
        steps.append(
            ["exec", processes.find("env"), *options, *program] if options else ["exec", "-a", argv[0], *program]
        )
        self._script = os.fsencode(
            " && ".join(map(shlex.join, steps)) + (f" 2>>{shlex.quote(str(errors))}" if errors else "")
        )
        self._spare = spares.take(lasting)
        self.pid, self.output = self._spare.pid, self._spare.output

    def start(self) -> None:
        self._spare.run(self._script)

    def close(self) -> None:
        self._spare.close()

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
