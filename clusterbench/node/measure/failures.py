"""Why a step failed, in words that say what to do about it."""

from __future__ import annotations

import signal

from ..format.records import Record
from ..slot import Slot
from ..system import memory
from ..system.shell import Outcome
from . import mpi

SIGKILL_STATUS = 128 + signal.SIGKILL
FILES_ADVICE = "; list a program of your own under `files`"


def explain(step: str, outcome: Outcome, before: memory.Counters, slot: Slot, ranks_output: str) -> Record:
    """The fields for its record. `before` is from the step's start; `ranks_output` is empty unless it ran under MPI."""
    record: Record = {"status": "failed", "step": step}
    who, status, after = step, outcome.exit_status or 0, memory.counters()
    # A container's own group may be gone by now, and its count of kills with it.
    was_killed_at_limit = status == SIGKILL_STATUS and after.limit_hits > before.limit_hits
    out_of_memory = outcome.out_of_memory or after.kills > before.kills or was_killed_at_limit
    if rank := mpi.first_failure(ranks_output, slot.batch):
        who, status, out_of_memory = (
            f"{step}: rank {rank.rank} on {rank.node}",
            rank.status,
            out_of_memory or rank.out_of_memory,
        )
        record.update(exit_status=status, failed_node=rank.node)
    if out_of_memory or slot.batch.reports_out_of_memory(ranks_output):
        reason = f"{who} ran out of memory{_limit(slot)}; {slot.batch.memory_advice}"
        return {**record, "reason": reason, "out_of_memory": True, "hopeless": True}
    if mpi.WRONG_PLUGIN.search(ranks_output):
        advice = (
            "set mpi.plugin (pmi2 for MPICH or Intel MPI, pmix for Open MPI), or `launcher: mpirun` with the "
            "program's own MPI first on PATH"
        )
        return {**record, "reason": f"{step}: MPI could not start under this launcher; {advice}"}
    names = {128 + number: number.name for number in signal.Signals}
    hint = {126: "not executable", 127: f"not found{FILES_ADVICE}", **names}.get(status)
    return {**record, "reason": f"{who} exited with status {status}" + (f" ({hint})" if hint else "")}


def _limit(slot: Slot) -> str:
    if not (megabytes := memory.limit() or slot.batch.memory_limit()):
        return ""
    return f" at the limit of {megabytes:,} MB" + (f" for {slot.places} slots" if slot.places > 1 else "")
