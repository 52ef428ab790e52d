"""Processes that wait to become commands.

Linux counts the memory of the process that starts a program into that program's peak, and the worker is larger than
many a benchmark. So a small shell forks the spares, says their ids, and exits, which makes the worker their parent.
Each reads a script until its pipe is closed, and then runs it.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from typing import NamedTuple

from . import processes
from .files import write_all

# A spare opens its pipes through the worker's /proc folder, so that no command inherits another's. With -m, each gets a
# process group of its own, and does not ignore Ctrl-C.
FORK_SPARES = 'set -m; while (($#)); do (exec >"$2" 2>&1 && source "$1") & echo $!; shift 2; done'
IS_LINUX = sys.platform == "linux"
MOST_AT_ONCE = 16


class Pipe(NamedTuple):
    reading: int
    writing: int


class Spare:
    """It leads a process group of its own. The worker keeps both ends of its `output` open, so that never ends."""

    def __init__(self) -> None:
        self.pid = 0
        self._script, self._output = Pipe(*os.pipe()), Pipe(*os.pipe())
        self._open = [*self._script, *self._output]
        self.output = self._output.reading

    @property
    def paths(self) -> list[str]:
        return [f"/proc/{os.getpid()}/fd/{end}" for end in (self._script.reading, self._output.writing)]

    def run(self, script: bytes) -> None:
        write_all(self._script.writing, script)
        self._open.remove(self._script.writing)
        os.close(self._script.writing)

    def close(self) -> None:
        while self._open:
            os.close(self._open.pop())


class Spares:
    """Starting the shell costs as much as a trivial command. So while commands come quickly, it forks more at once."""

    def __init__(self) -> None:
        self._waiting: list[Spare] = []
        self._env: Mapping[str, str] = {}
        self._count, self._forked_at = 1, 0.0

    def take(self, env: Mapping[str, str]) -> Spare:
        """One that has these variables. The caller must close it."""
        while self._waiting and env == self._env:
            spare = self._waiting.pop()
            if not os.waitpid(spare.pid, os.WNOHANG)[0]:  # a command may have killed it, as `pkill bash` would
                return spare
            spare.close()
        self.close()
        is_in_demand = env == self._env and time.monotonic() < self._forked_at + 0.1 * self._count
        self._count = min(MOST_AT_ONCE, 2 * self._count) if is_in_demand else 1
        self._env, self._waiting, self._forked_at = env, _fork(self._count, env), time.monotonic()
        return self._waiting.pop()

    def close(self) -> None:
        while self._waiting:
            spare = self._waiting.pop()
            os.kill(spare.pid, signal.SIGKILL)
            os.waitpid(spare.pid, 0)
            spare.close()


def _fork(count: int, env: Mapping[str, str]) -> list[Spare]:
    with contextlib.ExitStack() as on_failure:
        spares = [on_failure.enter_context(contextlib.closing(Spare())) for _ in range(count)]
        # With -p, it reads no BASH_ENV. Its output ends once every spare has opened its own.
        argv = [processes.find("bash"), "--norc", "-p", "-c", FORK_SPARES, "bash"]
        argv += [path for spare in spares for path in spare.paths]
        shell = subprocess.run(
            argv,
            cwd="/",
            env=env,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        if shell.returncode:
            raise ChildProcessError(0, "the shell could not start it")
        for spare, pid in zip(spares, shell.stdout.split()):
            spare.pid = int(pid)
        on_failure.pop_all()
    return spares
