"""Judging and timing an MPI measurement by what its ranks report.

The launcher can tell neither: it may wait for the batch system before any rank starts, and may exit with 0 when a
node has died. So each rank's output all goes to its standard output, and its standard error carries the reports.
"""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from ..batch.system import BatchSystem
from ..system.files import read
from ..system.shell import Command, HostShell, Launch, Outcome, Write

TIMED = """\
((CLUSTERBENCH_RANK)) || echo "clusterbench: the ranks have begun" >&2
size=${OMPI_COMM_WORLD_SIZE-${PMI_SIZE-${SLURM_STEP_NUM_TASKS-0}}}
TIMEFORMAT="clusterbench: a rank of $size took %3R"
time "$@" 2>&1"""
BEGUN = b"clusterbench: the ranks have begun"
TOOK = re.compile(rb"clusterbench: a rank of (\d+) took (\d+)[.,](\d+)")
FAILED = re.compile(rb"clusterbench: rank \d+ on \S+ exited")
START_PATIENCE = 120  # seconds for the first rank to begin
MOST_LAUNCHES = 100  # while the batch system is busy, which takes it a few seconds to say


class RanksShell:
    """Its commands are launchers."""

    def __init__(self, host: HostShell, batch: BatchSystem, scratch: Path, ranks: int) -> None:
        self._host, self._batch, self._scratch, self._ranks = host, batch, scratch, ranks

    def script(self, text: str) -> list[str]:
        return self._host.script(text)

    def run(self, command: Command, write: Write) -> Outcome:
        for tries in range(1, MOST_LAUNCHES + 1):
            outcome, reports = self._launch(command, write)
            if BEGUN in reports or (tries > 1 and not self._batch.reports_busy(reports.decode(errors="replace"))):
                break
            self._batch.await_controller()  # nothing has run, perhaps only because that was away
        write(b"".join(line for line in reports.splitlines(True) if BEGUN not in line and not TOOK.search(line)))
        ended = TOOK.findall(reports)
        ranks = max((int(size) for size, *_ in ended), default=0) or self._ranks
        if FAILED.search(reports):
            return outcome._replace(exit_status=1) if outcome.exit_status == 0 else outcome
        if len(ended) >= ranks and not outcome.exit_status:
            return outcome._replace(exit_status=0, seconds=max(float(b"%s.%s" % each[1:]) for each in ended))
        if outcome.exit_status == 0:
            lost = f"{ranks - len(ended)} of {ranks} ranks never reported their end"
            return outcome._replace(lost_ranks=f"{lost}; a node has died, or mpi.options redirect standard error")
        if BEGUN not in reports and outcome.exit_status is None:
            return outcome._replace(lost_ranks=f"the launcher started no rank in {outcome.seconds:.0f} s")
        return outcome

    def _launch(self, command: Command, write: Write) -> tuple[Outcome, bytes]:
        with tempfile.NamedTemporaryFile(dir=self._scratch) as file:
            errors = Path(file.name)
            launch = Launch(errors, lambda: BEGUN in read(errors), START_PATIENCE)
            return self._host.run(command, write, launch), read(errors)
