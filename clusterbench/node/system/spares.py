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

FORK_SPARES = 'set -m; while (($#)); do source "/proc/self/fd/$1" & echo $!; shift; done'
BE_SPARE = 'echo $$; eval "$(cat <&"$1")"'  # elsewhere than on Linux, a process cannot be handed to the worker
IS_LINUX = sys.platform == "linux"
MOST_AT_ONCE = 16 if IS_LINUX else 1


class Spare(NamedTuple):
    """It leads a process group of its own."""

    pid: int
    script: int  # our end of each pipe
    output: int
    redirections: str  # what its script must give to `exec`


class Spares:
    """Starting the shell costs as much as a trivial command. So while commands come quickly, it forks more at once."""

    def __init__(self) -> None:
        self._waiting: list[Spare] = []
        self._env: Mapping[str, str] = {}
        self._count, self._forked_at = 1, 0.0

    def take(self, env: Mapping[str, str]) -> Spare:
        """One that has these variables."""
        while self._waiting and env == self._env:
            spare = self._waiting.pop()
            if not os.waitpid(spare.pid, os.WNOHANG)[0]:  # a command may have killed it, as `pkill bash` would
                return spare
            _close(spare)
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
            _close(spare)


def _close(spare: Spare) -> None:
    os.close(spare.script)
    os.close(spare.output)


def _fork(count: int, env: Mapping[str, str]) -> list[Spare]:
    their_scripts, our_scripts = zip(*(os.pipe() for _ in range(count)))
    our_outputs, their_outputs = zip(*(os.pipe() for _ in range(count)))
    theirs = [*their_scripts, *their_outputs]
    with contextlib.ExitStack() as on_failure, contextlib.ExitStack() as always:
        for ours, its in zip([*our_scripts, *our_outputs], theirs):
            on_failure.callback(os.close, ours)
            always.callback(os.close, its)
        # With -p, the shell reads no BASH_ENV.
        bash = [processes.find("bash"), "--norc", "-p", "-c", FORK_SPARES if IS_LINUX else BE_SPARE, "bash"]
        shell = subprocess.Popen(
            [*bash, *map(str, their_scripts)],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=theirs,
            start_new_session=True,
        )
        assert shell.stdout
        always.callback(shell.stdout.close)
        if not IS_LINUX:
            shell.returncode = 0  # so that Popen leaves the waiting to us
        if shell.wait():
            raise ChildProcessError(0, "the shell could not start it")
        pids = [int(shell.stdout.readline()) for _ in range(count)]
        on_failure.pop_all()
    closing = " ".join(f"{descriptor}>&-" for descriptor in theirs)
    redirections = [f">&{descriptor} 2>&1 {closing}" for descriptor in their_outputs]
    return list(map(Spare, pids, our_scripts, our_outputs, redirections))
