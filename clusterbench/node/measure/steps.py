"""Running one step of a measurement: its output goes into the log, and its outcome becomes a record."""

from __future__ import annotations

import math
import signal
import time
from contextlib import closing

from ..format.journal import Journal
from ..format.plan import Pool
from ..format.records import Record
from ..slot import Slot
from ..system import memory, signals
from ..system.secrets import Secrets
from ..system.shell import Command, Shell
from .failures import explain
from .output import Output


class StepFailed(Exception):
    """A step failed. Its record is the measurement's."""

    def __init__(self, record: Record) -> None:
        self.record = record

    @classmethod
    def showing(cls, record: Record, heading: str, output: bytes, journal: Journal) -> StepFailed:
        """A failure whose output comes from elsewhere, such as from an earlier try."""
        journal.heading(heading)
        start = journal.position
        journal.write(output)
        return cls({**record, "started": time.time(), "log": [start, journal.position]})


class Steps:
    def __init__(self, slot: Slot, pool: Pool, secrets: Secrets) -> None:
        self._slot, self._pool, self._secrets = slot, pool, secrets
        self._counters, self._counted_at = memory.Counters(0, 0), -math.inf

    def _counters_before(self) -> memory.Counters:
        """Reading them takes a tenth as long as a trivial command. So while all passes, it is done once a second."""
        if time.monotonic() > self._counted_at + 1:
            self._counters, self._counted_at = memory.counters(), time.monotonic()
        return self._counters

    def run(self, step: str, shell: Shell, command: Command, journal: Journal) -> Record:
        """Raises StepFailed."""
        if step != "command":
            journal.heading(step)
        output, started = Output(journal, self._secrets, self._slot.scratch), time.time()
        counters = self._counters_before()
        signals.received.discard(signal.SIGCONT)
        with closing(output):
            outcome = shell.run(command, output.write)
        status = outcome.exit_status
        # A job is ended with SIGCONT and then SIGTERM to every process. The command may get them a moment before we
        # do, and that must not count as its failure.
        if signal.SIGCONT in signals.received or status in (125, 128 + signal.SIGTERM, 128 + signal.SIGKILL):
            signals.sleep(0.3)
        signals.check()
        record: Record = {"status": "ok", "started": started, "exit_status": status, "log": output.span}
        if step == "command":
            record["seconds"] = outcome.seconds
            if outcome.cpu_seconds is not None and not self._pool.mpi_nodes:  # under MPI, these are only the launcher's
                record["cpu_seconds"] = round(outcome.cpu_seconds, 6)
            if outcome.peak_memory is not None and not self._pool.mpi_nodes:
                record["peak_memory"] = outcome.peak_memory
        if output.dropped:
            record["dropped"] = output.dropped
        if outcome.left_running and step == "before":
            journal.heading(f"{step} left processes running, which were killed")
            record["left_running"] = step
        if signal.SIGCONT in signals.received:
            record.update(status="interrupted", reason="the job was suspended, which spoils the timing")
        elif outcome.lost_ranks:
            record.update(status="failed", step=step, reason=f"{step}: {outcome.lost_ranks}")
        elif status is None:
            record.update(status="timeout", step=step, reason=f"{step} timed out after {command.timeout:g} s")
        elif status:
            ranks_output = journal.read(output.span) if self._pool.mpi_nodes else ""
            record.update(explain(step, outcome, counters, self._slot, ranks_output))
        if record["status"] != "ok":
            self._counted_at = -math.inf
            raise StepFailed(record)
        if step != "command":
            journal.heading(f"{step} done")
        return record
