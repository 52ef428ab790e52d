"""Running one command, timed, on the host."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from . import processes, signals

BASH = ("bash", "--norc", "-e", "-o", "pipefail", "-c")
CHUNK = 1 << 18
Write = Callable[[bytes], object]  # takes a command's output, piece by piece


class Command(NamedTuple):
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    timeout: float | None


class Outcome(NamedTuple):
    exit_status: int | None  # None after a timeout; 128 + n for signal n
    seconds: float
    left_running: bool = False  # it left processes behind, which were killed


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

    def script(self, text: str) -> list[str]:
        return [*BASH, text]

    def run(self, command: Command, write: Write) -> Outcome:
        earlier = processes.children()
        environment = {**self._environment, **command.env, "PWD": str(command.folder)}
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                command.argv,
                executable=processes.find(command.argv[0]),  # by our PATH, not by one that the config sets
                cwd=command.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            write(f"{command.argv[0]}: {error.strerror}\n".encode())
            return Outcome(127, time.perf_counter() - started)
        assert process.stdout
        with process.stdout as pipe:
            self._watchdog.guard(process)
            try:
                status = _follow(process, pipe.fileno(), write, started, command.timeout)
                seconds = time.perf_counter() - started
            finally:
                left_running = self._end(process, earlier)
            os.set_blocking(pipe.fileno(), False)
            with contextlib.suppress(BlockingIOError):
                while data := os.read(pipe.fileno(), CHUNK):
                    write(data)
        return Outcome(128 - status if status and status < 0 else status, seconds, left_running)

    def _end(self, process: subprocess.Popen[bytes], spared: set[int]) -> bool:
        if self._grace and process.poll() is None:
            processes.kill_group(process, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(self._grace)
        processes.kill_group(process)
        process.wait()
        left_running = processes.kill_children(spared)
        self._watchdog.guard(None)
        return left_running


def _follow(
    process: subprocess.Popen[bytes], pipe: int, write: Write, started: float, timeout: float | None
) -> int | None:
    """The command ends when its process does, even if a child in the background still holds the pipe."""
    pipes = [pipe]
    while (status := process.poll()) is None and (left := time_left(started, timeout)) != 0:
        if signals.wait(pipes, left):
            if data := os.read(pipe, CHUNK):
                write(data)
            else:
                pipes.clear()
    return status
