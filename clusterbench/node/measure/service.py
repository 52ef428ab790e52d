"""`service`: a server that is started outside the timing, and serves measurement after measurement."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NoReturn

from ..faults import NodeFault, Stopped
from ..format.built_ins import SERVICE_METRICS
from ..format.journal import KEPT_BYTES, as_text
from ..format.plan import Point, digest, encode
from ..format.records import Record
from ..system import processes, signals
from ..system.meter import Meter, container_with
from ..system.secrets import Secrets
from ..system.shell import Command, Shell
from ..system.spares import IS_LINUX
from . import readiness
from .stage import Stage
from .steps import StepFailed
from .workspace import Workspace, remove

MOST_TRIES = 2  # at starting one service, before a slot takes its failure as given
DYING_TIME = 2  # seconds for a service that has made its client fail to end too
SHOWN_BYTES = 20_000
RECHECK_PATIENCE, RECHECK_TIMEOUT = 1, 60  # seconds in which `ready` must pass again, and for one try
OpenShell = Callable[[], "AbstractContextManager[Shell]"]


class Service:
    """A forked copy of the slot runs it as one long command. So it ends, with all that it has started, as any does."""

    def __init__(self, command: Command, open_shell: OpenShell, log: Path, secrets: Secrets) -> None:
        self._log, self._secrets, slot = log, secrets, os.getpid()
        self._status: int | None = None
        log.write_bytes(b"")
        self.pid = os.fork()
        if not self.pid:
            self._keep(slot, command, open_shell)

    def _keep(self, slot: int, command: Command, open_shell: OpenShell) -> NoReturn:
        status = 125
        try:
            os.setsid()
            processes.let_go_of_parent()
            signals.install()
            processes.adopt_orphans()
            processes.stop_when_orphaned()
            if os.getppid() == slot:
                with open_shell() as shell:
                    status = shell.run(command, self._write).exit_status or 0
        except (NodeFault, OSError) as fault:
            self._write(f"{fault}\n".encode())
        except Stopped:
            status = 128 + signal.SIGTERM
        finally:
            os._exit(status)

    def _write(self, data: bytes) -> None:
        """To a file on the node. Secrets are masked only when that is read, so that the server never waits for it."""
        if self._log.stat().st_size > KEPT_BYTES:
            self._log.write_bytes(self._log.read_bytes()[-10 * SHOWN_BYTES :])
        with self._log.open("ab") as file:
            file.write(data)

    def output(self) -> bytes:
        """The end of it."""
        return self._secrets.masked_bytes(self._log.read_bytes())[-SHOWN_BYTES:]

    def exit_status(self, options: int = os.WNOHANG) -> int | None:
        if self._status is None and (ended := os.waitpid(self.pid, options))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            self._status = code if code >= 0 else 128 - code
        return self._status

    def stop(self) -> None:
        if self.exit_status() is None:
            os.kill(self.pid, signal.SIGTERM)
            self.exit_status(0)


class SlotService:
    """The one service that a slot has running."""

    def __init__(self, workspace: Workspace, secrets: Secrets, scratch: Path) -> None:
        self._workspace, self._secrets, self._scratch = workspace, secrets, scratch
        self._service: Service | None = None
        self._key, self._folder, self._probe = "", Path(), readiness.Probe(Path(), {})
        self._tries: Counter[str] = Counter()  # that have failed in a row, by key
        self._failures: dict[str, tuple[Record, bytes]] = {}
        self._process_key = ""
        self.variables: dict[str, str] = {}
        self.process = ""  # names the running one among all of the run's

    def provide(self, stage: Stage, repeat: int, programs: list[str], open_shell: OpenShell) -> bool:
        """Have the point's service ready, and no other. True if it has only now been started.

        `programs` are the versions of those that it names.
        """
        key = stage.point.service_key and digest(encode([stage.point.service_key, str(stage.contents), programs]))
        process_key = stage.point.process_key(repeat)
        may_go_on = process_key and (key, process_key) == (self._key, self._process_key)
        if self._service and may_go_on and self._service.exit_status() is None:
            return False
        self.close()
        if not key:
            return False
        if self._tries[key] >= MOST_TRIES:
            record, output = self._failures[key]
            raise StepFailed.showing(record, "service, as it failed earlier in this job", output, stage.journal)
        self._key, self._process_key = key, process_key
        self._tries[key] += 1
        stage.announce("service")
        with readiness.turn_to_start(stage.point, self._scratch):
            self._start(stage, open_shell)
        del self._tries[key]
        self.process = os.urandom(6).hex()
        return True

    def _start(self, stage: Stage, open_shell: OpenShell) -> None:
        point, port = stage.point, processes.free_port()
        self._folder = self._workspace.fill(self._workspace.new_name(point), point, stage.contents)
        self.variables = {"CLUSTERBENCH_PORT": str(port)}
        self._probe = probe = readiness.Probe(self._folder, self.variables)
        if stranger := probe.stranger(stage):
            remove(self._folder)
            self._raise(stage, "failed", stranger, b"")
        command = stage.command(point.service, self._folder, {**self.variables, **point.env})
        self._service = service = Service(command, open_shell, self._workspace.own / "service.log", self._secrets)
        began, timeout = time.monotonic(), point.ready_timeout or 0
        while not probe.is_ready(stage, max(1, began + timeout - time.monotonic())):
            self._check_alive(stage)
            if (waited := time.monotonic() - began) > timeout:
                self._fail(stage, "timeout", f"the service was not ready after {timeout:g} s")
            signals.sleep(min(1, 0.05 + waited / 20))
        self._check_alive(stage)
        stage.journal.heading(f"service, ready on port {port} after {time.monotonic() - began:.1f} s")
        stage.journal.write(service.output())
        stage.journal.heading("service started")

    @contextlib.contextmanager
    def metered(self, point: Point, owner: str) -> Iterator[Record]:
        """Afterwards, the record has what the service has used meanwhile, or why that is unknown."""
        record: Record = {}
        is_asked = not SERVICE_METRICS.isdisjoint(point.meters)
        root = self._root(point, owner) if is_asked else None
        meter = Meter(root) if root else None
        try:
            yield record
        finally:
            if usage := meter and meter.stop():
                record.update(service_cpu_seconds=usage.cpu_seconds, service_peak_memory=usage.peak_memory)
            elif is_asked:
                record["unmetered"] = "the service's processes cannot be seen from the job"

    def _root(self, point: Point, owner: str) -> int | None:
        """The process from which all of the service's descend."""
        if not (self._service and IS_LINUX):
            return None
        if not point.image:
            return self._service.pid
        return container_with(f"CLUSTERBENCH_OWNER={owner}")

    def check_ready(self, stage: Stage) -> None:
        """After a measurement. Raises StepFailed if the service has died, or is no longer ready."""
        self._check_alive(stage)
        if self._service and not self._is_still_ready(stage):
            self._check_alive(stage, has_client_failed=True)
            self._fail(stage, "failed", "the service was no longer ready after the measurement")

    def check_after_failure(self, stage: Stage) -> None:
        """Raises StepFailed if the service's death is the cause. One that is no longer ready is ended."""
        self._check_alive(stage, has_client_failed=True)
        if self._service and not self._is_still_ready(stage):
            self.close()

    def _is_still_ready(self, stage: Stage) -> bool:
        tries = signals.ticks(RECHECK_PATIENCE, 0.25)
        return readiness.only_waits(stage.point) or any(self._probe.is_ready(stage, RECHECK_TIMEOUT) for _ in tries)

    def _check_alive(self, stage: Stage, has_client_failed: bool = False) -> None:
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
        self._raise(stage, status, reason, service.output())

    def _raise(self, stage: Stage, status: str, reason: str, output: bytes) -> NoReturn:
        last_line = as_text(output).strip().rpartition("\n")[2][-200:]
        record = {"status": status, "step": "service", "reason": f"{reason}: {last_line}" if last_line else reason}
        self._failures[self._key] = record, output
        raise StepFailed.showing(record, "service", output, stage.journal)

    def close(self) -> None:
        if self._service:
            self._service.stop()
            remove(self._folder)
        self._service, self.variables, self.process = None, {}, ""
