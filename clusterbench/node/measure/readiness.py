"""Asking whether a service is ready, and making sure that no other server answers in its place."""

from __future__ import annotations

import contextlib
import re
import socket
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from ..format.plan import Point
from ..system import processes, signals
from .stage import Stage

WAITING = {"sleep", "true", ":"}
OFFLINE = {*WAITING, "test", "[", "[[", "grep", "ls", "cat", "stat", "echo", "rm", "touch", "exit", "kill", "pgrep"}
PORT = re.compile(r"(?:[\w\]]:|/dev/tcp/[^/]+/|(?i:port)\W{1,3}|-p ?|localhost |127\.0\.0\.1 )(\d{4,5})(?![\w.])")
LINGERING = 2  # seconds for the slot's last service to let go of its port
FIRST_TRY_TIMEOUT = 5  # since `ready` may itself wait for the server
REMEDY = "stop that server, or let the service listen on $CLUSTERBENCH_PORT"


class Probe(NamedTuple):
    folder: Path
    variables: Mapping[str, str]

    def is_ready(self, stage: Stage, timeout: float) -> bool:
        if not stage.point.ready:
            return _is_listening(int(self.variables["CLUSTERBENCH_PORT"]))
        command = stage.command(stage.point.ready, self.folder, {**self.variables, **stage.point.env}, timeout)
        return stage.shell.run(command, lambda output: None).exit_status == 0

    def stranger(self, stage: Stage) -> str | None:
        """Before the service starts: why another server would be taken for it."""
        point, reason = stage.point, None
        for _ in signals.ticks(LINGERING, 0.5):
            if taken := [port for port in self._fixed_ports(point) if _is_listening(port)]:
                reason = f"another server already listens on the service's port {taken[0]}; {REMEDY}"
            elif not _commands(point.ready) <= OFFLINE and self.is_ready(stage, FIRST_TRY_TIMEOUT):
                reason = f"`ready` passes before the service has started, so another server may answer; {REMEDY}"
            else:
                return None
        return reason

    def _fixed_ports(self, point: Point) -> list[int]:
        """Those that the client asks, and that the service is given too."""

        def with_env(text: str) -> str:
            return " ".join([text, *(f"{name}={value}" for name, value in point.env.items() if name in text)])

        templates = [
            path.read_text(errors="replace") for path in map(self.folder.joinpath, point.templates) if path.is_file()
        ]
        asked = PORT.findall(with_env(f"{point.command} {point.ready}"))
        given = set(re.findall(r"\d+", " ".join([with_env(point.service), *templates])))
        return sorted(int(port) for port in given.intersection(asked) if int(port) < 1 << 16)


def turn_to_start(point: Point, scratch: Path) -> AbstractContextManager[None]:
    """Services that may have one fixed address start in turn, so that the second finds the first."""
    has_own_port = not point.ready or "CLUSTERBENCH_PORT" in point.ready + point.command
    return contextlib.nullcontext() if has_own_port else processes.locked(scratch / "service.lock")


def only_waits(point: Point) -> bool:
    """Whether `ready` is a fixed delay, which says nothing when it is tried again."""
    return bool(point.ready) and _commands(point.ready) <= WAITING


def _commands(text: str) -> set[str]:
    """The first word of each. A redirection to a socket counts as one."""
    return set(re.findall(r"(?:^|[;&|(`\n])\s*(?:! +)?([^\s;&|(`\d]\S*?)(?=[\s;&|)]|$)|/dev/tcp", text))


def _is_listening(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
        return True
    return False
