"""A worker's dealings with Slurm: queue the next round ahead, steer it off bad nodes, cancel what is not needed."""

from __future__ import annotations

import functools
import os
import shutil
import sys
import time
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

from ..batch import slurm_commands as slurm
from ..format.plan import JobName, Task
from ..format.rounds import RoundNotes, RoundOrder, note_path
from ..format.storage import SharedRun, create, read_files
from ..slot import Slot
from ..system import signals
from ..system.processes import execute

QUEUING_TIME = 10  # seconds in which the first worker of a round should have queued the next


def read_notes(root: Path, pool: str) -> RoundNotes:
    return RoundNotes(read_files(root / "Rounds" / pool, ".json"))


def _submitted_environment() -> dict[str, str] | None:
    """As it was before `setup`, which the next round runs again. None if that would not do for sbatch."""
    try:
        entries = os.fsdecode(Path("/proc", os.environ["CLUSTERBENCH_JOB_PID"], "environ").read_bytes()).split("\0")
    except OSError:
        return None
    variables = dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])
    return variables if shutil.which("sbatch", path=variables.get("PATH", "")) else None


class NextRound:
    def __init__(self, run: SharedRun, name: JobName, order: RoundOrder, tasks: list[Task], slot: Slot) -> None:
        self._run, self._name, self._order, self._tasks, self._slot = run, name, order, tasks, slot
        self._next = name._replace(round=name.round + 1)
        self._pool = run.plan.pools[name.pool]
        self._on_slurm = run.plan.backend == "slurm"
        self._startable: dict[frozenset[str], bool] = {}
        self._check_time = time.monotonic() + QUEUING_TIME

    def note(self, note: str, number: int | None = None, **content: object) -> bool:
        return create(self._run.root / note_path(self._name.pool, number or self._name.round, note), **content)

    def notes(self) -> RoundNotes:
        return read_notes(self._run.root, self._name.pool)

    def faulty_nodes(self) -> set[str]:
        return {*self._order.exclude, *self.notes().faults()}

    def has_other_node(self, nodes: Collection[str]) -> bool:
        """Whether a job could run on a node that is neither one of these nor faulty."""
        if not self._on_slurm or self._pool.node:
            return False
        asked = frozenset(nodes)
        if asked not in self._startable:
            self._startable[asked] = slurm.could_start(execute, self._request(asked | self.faulty_nodes()))
        return self._startable[asked]

    def begin(self) -> None:
        """The first worker of a round queues the next. A pinned pool keeps to one job until it needs another."""
        if self.note("started") and self._on_slurm and not self._pool.node:
            self._queue_next()

    def end(self, finished: Collection[str], nothing_to_claim: bool) -> None:
        if not self._on_slurm or self._pool.node:
            return
        # Going backwards finds a task in progress at once, so only the last worker reads them all.
        left = (task for task in reversed(self._tasks) if task.name not in finished)
        if all(self._run.is_finished(task, self._run.history(task)) for task in left):
            self._cancel_pending(self._name, self._next)
            return
        if nothing_to_claim and self.note("drained"):
            self._cancel_pending(self._name)  # they would only hold the next round up
        self.ensure_next()

    def check_next(self) -> None:
        """Once, between two tasks: the worker that was to queue the next round may have died before it did."""
        if self._on_slurm and not self._pool.node and time.monotonic() > self._check_time:
            self._check_time = float("inf")
            if not self.notes().get(self._next.round, "refused"):
                self.ensure_next()

    def ensure_next(self) -> None:
        """Queue the next round unless it is queued. Each job tries that once."""
        notes = self.notes()
        if notes.get(self._next.round, "queued") or not self.note(f"renewed.{os.environ['SLURM_JOB_ID']}"):
            return
        if self._pool.node or notes.get(self._next.round, "refused") or not self._queued_next():
            self._queue_next()

    def retire_slot(self, reason: str) -> None:
        slot = self._slot
        self.note(f"retired.{slot.node}.{slot.place}", reason=reason, nodes=f"{slot.node} {slot.name}")

    def is_slot_retired(self) -> bool:
        return f"{self._slot.node} {self._slot.name}" in self.notes().retired_slots()

    def keep_next_off(self, kind: str, suspects: Collection[str], reason: str = "") -> None:
        """Off this job's suspect nodes, or all of them. A `fault` holds for all later rounds, an `avoid` for one."""
        own = [node for node in self._slot.nodes if node in suspects] or self._slot.nodes
        self.note(f"{kind}.{self._slot.node}", reason=reason, nodes=",".join(own))
        nodes = {*own, *self.notes().about_nodes("avoid", self._name.round), *self.faulty_nodes()}
        if self.has_other_node(nodes):
            exclusion = f"ExcNodeList={slurm.excluded(self._run.plan, nodes)}"
            for job in self._queued_next():
                execute(slurm.command(self._run.plan.cluster, "scontrol", "update", f"JobId={job}", exclusion))

    def _queued_next(self) -> list[str]:
        """The worker that queues it may be a moment behind this one."""
        for _ in signals.ticks(3, 0.5):
            if queued := self.notes().get(self._next.round, "queued"):
                return list(queued["jobs"])
        return sorted(slurm.job_ids(execute, self._run.plan, self._next) or ())

    def _queue_next(self) -> None:
        progress, finished = self._run.progress(self._tasks)
        order = self._order.following(progress, finished, self.faulty_nodes())
        left, plan = len(self._tasks) - len(finished), self._run.plan
        if not order or not left or self.notes().get(self._name.round, "cancelled"):
            return
        if not self.note("order", self._next.round, **asdict(order)) and slurm.job_ids(execute, plan, self._next):
            return
        own = os.environ.get("SLURM_ARRAY_JOB_ID") or os.environ["SLURM_JOB_ID"]
        exclude = order.exclude if order.exclude and self.has_other_node(order.exclude) else []
        request = self._request(exclude)._replace(after={own, *(slurm.job_ids(execute, plan, self._name) or ())})
        try:
            as_submitted = functools.partial(execute, env=_submitted_environment())
            jobs = slurm.submit(as_submitted, request, self._pool.workers_for(left), patience=60)
        except slurm.Refused as refusal:
            print(f"clusterbench: the next round could not be queued ahead: {refusal}", file=sys.stderr)
            self.note("refused", self._next.round, reason=str(refusal))
        else:
            self.note("queued", self._next.round, jobs=jobs)

    def _request(self, exclude: Collection[str]) -> slurm.Request:
        # Slurm's own copy of the job script cannot be a stale one.
        script = os.environ["CLUSTERBENCH_JOB_SCRIPT"]
        return slurm.Request(self._run.plan, str(self._run.root), self._next, script, exclude)

    def _cancel_pending(self, *rounds: JobName) -> None:
        for name in rounds:
            filters = [f"--user={os.getuid()}", "--state=PENDING", f"--name={name}"]
            execute(slurm.command(self._run.plan.cluster, "scancel", *filters))
