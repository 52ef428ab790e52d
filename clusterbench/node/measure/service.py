"""`service`: a server that is started outside the timing, and serves measurement after measurement."""

from __future__ import annotations

import os
import signal
import socket
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import NoReturn

from ..faults import NodeFault, Stopped
from ..format.journal import KEPT_BYTES, as_text
from ..format.records import Record
from ..system import processes, signals
from ..system.secrets import Secrets
from ..system.shell import Command, Shell
from .stage import Stage
from .steps import StepFailed
from .workspace import Workspace, remove

MOST_TRIES = 2  # at starting one service, before a slot takes its failure as given
DYING_TIME = 2  # seconds for a service that has made its client fail to end too
SHOWN_BYTES = 20_000
OpenShell = Callable[[], "AbstractContextManager[Shell]"]


class Service:
    """A forked copy of the slot runs it as one long command. So it ends, with all that it has started, as any does."""

    def __init__(self, command: Command, open_shell: OpenShell, log: Path, secrets: Secrets) -> None:
        self._log, slot = log, os.getpid()
        self._status: int | None = None
        log.write_bytes(b"")
        self._pid = os.fork()
        if not self._pid:
            self._keep(slot, command, open_shell, secrets)

    def _keep(self, slot: int, command: Command, open_shell: OpenShell, secrets: Secrets) -> NoReturn:
        status = 125
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            os.closerange(3, min(os.sysconf("SC_OPEN_MAX"), 1 << 16))  # the slot's locks and pipes must end with it
            signals.install()
            processes.adopt_orphans()
            processes.stop_when_orphaned()
            if os.getppid() == slot:
                with open_shell() as shell, closing(secrets.masking(self._write)) as masked:
                    status = shell.run(command, masked.write).exit_status or 0
        except (NodeFault, OSError) as fault:
            self._write(f"{fault}\n".encode())
        except Stopped:
            status = 128 + signal.SIGTERM
        finally:
            os._exit(status)

    def _write(self, data: bytes) -> None:
        if self._log.stat().st_size > KEPT_BYTES:
            self._log.write_bytes(self.output())
        with self._log.open("ab") as file:
            file.write(data)

    def output(self) -> bytes:
        """The end of it."""
        return self._log.read_bytes()[-SHOWN_BYTES:]

    def exit_status(self, options: int = os.WNOHANG) -> int | None:
        if self._status is None and (ended := os.waitpid(self._pid, options))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            self._status = code if code >= 0 else 128 - code
        return self._status

    def stop(self) -> None:
        if self.exit_status() is None:
            os.kill(self._pid, signal.SIGTERM)
            self.exit_status(0)


class SlotService:
    """The one service that a slot has running."""

    def __init__(self, workspace: Workspace, secrets: Secrets) -> None:
        self._workspace, self._secrets = workspace, secrets
        self._service: Service | None = None
        self._key, self._folder = "", Path()
        self._tries: Counter[str] = Counter()  # that have failed in a row, by key
        self._failures: dict[str, tuple[Record, bytes]] = {}
        self.variables: dict[str, str] = {}

    def provide(self, stage: Stage, open_shell: OpenShell) -> bool:
        """Have the point's service ready, and no other. True if it has only now been started."""
        key = stage.point.service_key
        if self._service and key == self._key and self._service.exit_status() is None:
            return False
        self.close()
        if not key:
            return False
        if self._tries[key] >= MOST_TRIES:
            record, output = self._failures[key]
            raise StepFailed.showing(record, "service, as it failed earlier in this job", output, stage.journal)
        self._key = key
        self._tries[key] += 1
        self._start(stage, open_shell)
        del self._tries[key]
        return True

    def _start(self, stage: Stage, open_shell: OpenShell) -> None:
        point, port = stage.point, processes.free_port()
        templates = point.templates_named_in(f"{point.service} {point.ready}")
        self._folder = self._workspace.fill(self._workspace.new_name(point), point, stage.contents, templates)
        self.variables = {"CLUSTERBENCH_PORT": str(port)}
        env = {**self.variables, **point.env}
        command = stage.command(point.service, self._folder, env)
        self._service = service = Service(command, open_shell, self._workspace.own / "service.log", self._secrets)
        began, timeout = time.monotonic(), point.ready_timeout or 0
        while not self._is_ready(stage, port, env, max(1, began + timeout - time.monotonic())):
            self.check(stage)
            if (waited := time.monotonic() - began) > timeout:
                self._fail(stage, "timeout", f"the service was not ready after {timeout:g} s")
            signals.sleep(min(1, 0.05 + waited / 20))
        self.check(stage)
        stage.journal.heading(f"service, ready on port {port} after {time.monotonic() - began:.1f} s")
        stage.journal.write(service.output())
        stage.journal.heading("service started")

    def _is_ready(self, stage: Stage, port: int, env: dict[str, str], timeout: float) -> bool:
        if stage.point.ready:
            command = stage.command(stage.point.ready, self._folder, env, timeout)
            return stage.shell.run(command, lambda output: None).exit_status == 0
        with suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
            return True
        return False

    def check(self, stage: Stage, has_client_failed: bool = False) -> None:
        """Raises StepFailed if the service has died: nothing that was measured against it can then be trusted."""
        if not self._service:
            return
        for _ in signals.ticks(DYING_TIME if has_client_failed else 0, 0.02):
            if (status := self._service.exit_status()) is not None:
                signals.sleep(0.3)  # the end of the job may be the cause
                advice = "" if status else ", but must stay in the foreground"
                self._fail(stage, "failed", f"the service exited with status {status}{advice}")

    def _fail(self, stage: Stage, status: str, reason: str) -> NoReturn:
        assert self._service
        service = self._service
        self.close()
        output = service.output()
        last_line = as_text(output).strip().rpartition("\n")[2][-200:]
        record = {"status": status, "step": "service", "reason": f"{reason}: {last_line}" if last_line else reason}
        self._failures[self._key] = record, output
        raise StepFailed.showing(record, "service", output, stage.journal)

    def close(self) -> None:
        if self._service:
            self._service.stop()
            remove(self._folder)
        self._service, self.variables = None, {}
