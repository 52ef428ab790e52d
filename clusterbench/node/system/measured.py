"""A command's process, with the CPU time and memory that it and its children use."""

from __future__ import annotations

import contextlib
import os
import resource
import shlex
import signal
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import processes
from .spares import IS_LINUX, Spares

VARYING = ("CLUSTERBENCH_REPEAT", "PWD", "OLDPWD")  # a spare gets these only with its command
SHELL_OPTIONS = ("SHELLOPTS", "BASHOPTS")  # a spare would pass on its own instead, and bash cannot assign them


class MeasuredProcess:
    """It leads a process group of its own. Its standard error joins its `output`, or goes to the file `errors`."""

    def __init__(self, argv: Sequence[str], folder: Path, env: Mapping[str, str], errors: Path | None = None) -> None:
        self.pid, self.cpu_seconds, self._peak = 0, 0.0, 0
        self._status: int | None = None
        self._argv, self._folder, self._env, self._errors = argv, folder, env, errors
        self._program = processes.find(argv[0])  # by our PATH, not by one that the config sets
        self._get_ready()

    def _get_ready(self) -> None:
        self.output, self._writing = os.pipe()  # we keep both ends open, so that it never ends

    def start(self) -> None:
        """Raises OSError."""
        with self._errors.open("ab") if self._errors else contextlib.nullcontext(self._writing) as errors:
            ends: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": self._writing, "stderr": errors}
            child = subprocess.Popen(
                self._argv, executable=self._program, cwd=self._folder, env=self._env, start_new_session=True, **ends
            )
        self.pid, child.returncode = child.pid, 0  # so that Popen leaves the waiting to us

    def close(self) -> None:
        os.close(self.output)
        os.close(self._writing)

    @property
    def peak_memory(self) -> int | None:
        """Linux counts the memory of whatever starts a program into its peak. So only a higher one is its own."""
        is_own = not IS_LINUX or self._peak > _bytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        return self._peak if is_own else None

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
        self._peak = max(self._peak, _bytes(usage.ru_maxrss))
        return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


class SpareProcess(MeasuredProcess):
    """One that a spare becomes. That takes longer, but its peak memory is known however small it is."""

    def __init__(
        self, spares: Spares, argv: Sequence[str], folder: Path, env: Mapping[str, str], errors: Path | None = None
    ) -> None:
        self._spares = spares
        super().__init__(argv, folder, env, errors)

    def _get_ready(self) -> None:
        lasting = dict(self._env)
        own = [f"{name}={lasting.pop(name)}" for name in VARYING if name in lasting]
        options = [f"{name}={lasting.pop(name)}" for name in SHELL_OPTIONS if name in lasting]
        start = [processes.find("env"), *options] if options else ["-a", self._argv[0]]
        steps = [["cd", "--", os.path.abspath(self._folder)], ["unset", "OLDPWD"], ["export", *own]]
        steps.append(["exec", *start, self._program, *self._argv[1:]])
        redirection = f" 2>>{shlex.quote(str(self._errors))}" if self._errors else ""
        self._script = os.fsencode(" && ".join(map(shlex.join, steps)) + redirection)
        self._spare = self._spares.take(lasting)
        self.pid, self.output = self._spare.pid, self._spare.output

    def start(self) -> None:
        self._spare.run(self._script)

    def close(self) -> None:
        self._spare.close()

    @property
    def peak_memory(self) -> int:
        return self._peak


def _bytes(max_rss: int) -> int:
    return max_rss * 1024 if IS_LINUX else max_rss
