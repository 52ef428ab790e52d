"""Running one command, timed, on the host."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from . import processes, signals
from .measured import MeasuredProcess, SpareProcess
from .spares import IS_LINUX, Spares

BASH = ("bash", "--norc", "-e", "-o", "pipefail", "-c")
CHUNK = 1 << 18
Write = Callable[[bytes], object]  # takes a command's output, piece by piece


class Command(NamedTuple):
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    timeout: float | None
    unset: Collection[str] = ()  # variables that it must not inherit
    needs_peak_memory: bool = False  # otherwise it is known only where it is above the worker's own


class Outcome(NamedTuple):
    exit_status: int | None  # None after a timeout; 128 + n for signal n
    seconds: float
    cpu_seconds: float | None = None  # of the command and all of its children
    peak_memory: int | None = None  # bytes, of the largest of those processes
    left_running: bool = False  # it left processes behind, which were killed
    out_of_memory: bool = False  # by its container's own count
    lost_ranks: str = ""  # under MPI: what is unknown of them, which fails it whatever the launcher says


class Launch(NamedTuple):
    """For a command that only starts the real ones. Its timeout counts from when they begin."""

    errors: Path  # takes its standard error
    has_begun: Callable[[], bool]
    patience: float  # seconds for that


class Shell(Protocol):
    def script(self, text: str) -> list[str]:
        """The arguments that run shell text here."""

    def run(self, command: Command, write: Write) -> Outcome:
        """Nothing that the command started is alive afterwards, also when this raises."""


def time_left(started: float, timeout: float | None) -> float | None:
    return None if timeout is None else max(0.0, started + timeout - time.perf_counter())


class HostShell:
    def __init__(self, watchdog: processes.Watchdog, environment: Mapping[str, str], grace: float = 0) -> None:
        """With `grace`, a command gets that long after TERM: a launcher needs it to end its remote ranks."""
        self._watchdog, self._environment, self._grace = watchdog, environment, grace
        self._spares = Spares()

    def script(self, text: str) -> list[str]:
        return [*BASH, text]

    def _variables(self, command: Command) -> dict[str, str]:
        variables = dict(self._environment)
        for name in command.unset:
            variables.pop(name, None)
        variables.pop("OLDPWD", None)
        return {**variables, **command.env, "PWD": str(command.folder)}

    def attach(self, command: Command) -> int:
        """Run it with this process's own input and output, untimed. Returns its exit status."""
        try:
            status = subprocess.call(command.argv, cwd=command.folder, env=self._variables(command))
        except OSError as error:
            print(f"{command.argv[0]}: {error.strerror}", file=sys.stderr)
            return 127
        return status if status >= 0 else 128 - status

    def run(self, command: Command, write: Write, launch: Launch | None = None) -> Outcome:
        variables, errors = self._variables(command), launch.errors if launch else None
        kind = partial(SpareProcess, self._spares) if command.needs_peak_memory and IS_LINUX else MeasuredProcess
        with contextlib.ExitStack() as stack:
            try:
                process = stack.enter_context(contextlib.closing(kind(command.argv, command.folder, variables, errors)))
                earlier = processes.children()
                started = time.perf_counter()
                process.start()
            except OSError as error:
                write(f"{error.filename or command.argv[0]}: {error.strerror}\n".encode(errors="replace"))
                return Outcome(127, 0)
            try:
                self._watchdog.guard(process.pid)
                if launch:
                    status = _follow_launch(process, write, launch, command.timeout)
                else:
                    status = _follow(process, write, started, command.timeout)
                seconds = time.perf_counter() - started
            finally:
                left_running = process.end(self._grace, spared=earlier)
                self._watchdog.guard(None)
            os.set_blocking(process.output, False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    write(os.read(process.output, CHUNK))
        return Outcome(status, seconds, process.cpu_seconds, process.peak_memory, left_running)

    def close(self) -> None:
        self._spares.close()


def _follow(process: MeasuredProcess, write: Write, started: float, timeout: float | None) -> int | None:
    """The command ends when its process does, even if a child in the background still holds the pipe."""
    while (status := process.poll()) is None and (left := time_left(started, timeout)) != 0:
        if signals.wait([process.output], left):
            write(os.read(process.output, CHUNK))
    return status


def _follow_launch(process: MeasuredProcess, write: Write, launch: Launch, timeout: float | None) -> int | None:
    started = time.perf_counter()
    while (status := _follow(process, write, time.perf_counter(), 0.05)) is None and time_left(
        started, launch.patience
    ):
        if launch.has_begun():
            return _follow(process, write, time.perf_counter(), timeout)
    return status
