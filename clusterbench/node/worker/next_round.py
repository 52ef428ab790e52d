"""Queuing the next round ahead, keeping it off bad nodes, and cancelling it once it is not needed."""

from __future__ import annotations

import sys
import time
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

from ..batch.system import Refused
from ..format.leftovers import abandoned
from ..format.plan import WORK, JobName, Placement
from ..format.rounds import RoundNotes, RoundOrder, note_path
from ..format.storage import SharedRun, create, names, read_files
from ..measure.workspace import remove
from ..slot import Slot
from ..system import signals

FEW_TASKS = 200
QUEUING_TIME = 10  # seconds in which the first worker of a round should have queued the next


def read_notes(root: Path, pool: str) -> RoundNotes:
    return RoundNotes(read_files(root / "Rounds" / pool, ".json"))


class NextRound:
    def __init__(self, run: SharedRun, name: JobName, order: RoundOrder, slot: Slot) -> None:
        self._run, self._name, self._order, self._slot = run, name, order, slot
        self._next, self._batch = name._replace(round=name.round + 1), slot.batch
        self._pool = run.plan.pools[name.pool]
        # With `each_node`, a job standing by for every node would double the queue, so those wait for the time limit.
        # For pairs, the command chooses the nodes of each round.
        self._may_move = slot.batch.is_cluster and self._pool.placement is Placement.ANYWHERE
        self._queues_ahead = self._may_move and slot.batch.has_queue
        self._startable: dict[frozenset[str], bool] = {}
        self._check_time = time.monotonic() + QUEUING_TIME
        self._listed: list[str] = []  # the notes that there were as this slot began

    def note(self, note: str, number: int | None = None, **content: object) -> bool:
        return create(self._run.root / note_path(self._name.pool, number or self._name.round, note), **content)

    def notes(self) -> RoundNotes:
        return read_notes(self._run.root, self._name.pool)

    @property
    def may_get_more(self) -> bool:
        """Until steering is done, its pools count as unfinished."""
        return self._name.pool in self._run.open_pools

    def is_closed(self) -> bool:
        """Whether the steering command has said that nothing more will come in this round."""
        return self._file_name("closed") in self._listing()

    def _listing(self) -> list[str]:
        """The notes' names. Where those say enough, each of thousands of slots need not read the notes."""
        return names(self._run.root / "Rounds" / self._name.pool)

    def _file_name(self, note: str, number: int | None = None) -> str:
        return note_path(self._name.pool, number or self._name.round, note).rpartition("/")[2]

    def is_node_faulty(self) -> bool:
        return self._file_name(f"fault.{self._slot.node}") in self._listed

    def faulty_nodes(self) -> set[str]:
        return {*self._order.exclude, *self.notes().faults()}

    def has_other_node(self, nodes: Collection[str]) -> bool:
        """Whether a job could run on a node that is neither one of these nor faulty."""
        if (asked := frozenset(nodes)) not in self._startable:
            self._startable[asked] = self._may_move and self._batch.could_start(self._next, asked | self.faulty_nodes())
        return self._startable[asked]

    def begin(self) -> None:
        """The first worker of a round queues the next."""
        self._listed = self._listing()
        is_first = self._file_name("started") not in self._listed and self.note("started", nodes=self._slot.node)
        if is_first and self._queues_ahead:
            self._queue()
        if is_first and self._name.round > 1:
            self._remove_leftovers()

    def _remove_leftovers(self) -> None:
        def has_ended(pool: str, number: int) -> bool:
            return pool == self._name.pool and number < self._name.round

        for path in map(Path, abandoned(read_files(self._run.root / WORK, ".json"), str(self._run.root), has_ended)):
            remove(path) if path.is_dir() else path.unlink(missing_ok=True)

    def check(self) -> None:
        """Once, between two tasks: the worker that was to queue the next round may have died before it did."""
        if self._queues_ahead and time.monotonic() > self._check_time:
            self._check_time = float("inf")
            if {self._file_name(note, self._next.round) for note in ("queued", "refused")}.isdisjoint(self._listing()):
                self.ensure()

    def end(self, finished: Collection[str], is_last: bool, nothing_to_claim: bool) -> None:
        """Cancel the next round if the records show that it is not needed. Only the last job to leave reads many."""
        if not self._queues_ahead:
            return
        # Tasks are taken in order, so one that is unfinished is most likely near the end.
        left = [task for task in reversed(self._run.tasks_of(self._name.pool)) if task.name not in finished]
        may_be_done = (is_last or len(left) <= FEW_TASKS) and not self.may_get_more
        if may_be_done and all(self._run.is_finished(task, self._run.records(task)) for task in left):
            self._batch.cancel_pending(self._name)
            self._batch.cancel_pending(self._next)
            return
        if nothing_to_claim and self.note("drained"):
            self._batch.cancel_pending(self._name)  # the next round would have to wait for these idle jobs
        self.ensure()

    def ensure(self) -> None:
        """Queue the next round unless it is queued. Each job tries that once."""
        notes = self.notes()
        if notes.get(self._next.round, "queued"):
            # A controller that has crashed forgets the latest jobs. Of all who find that out, one queues them again.
            is_due = not self._batch.jobs(self._next) and self.note("forgotten", self._next.round)
        else:
            is_due = self.note(f"renewed.{self._slot.job}") and bool(
                self._pool.placement is Placement.NODE or notes.get(self._next.round, "refused") or not self._jobs()
            )
        if is_due:
            self._queue()

    def retire_slot(self, reason: str) -> None:
        slot = self._slot
        self.note(f"retired.{slot.node}.{slot.place}", reason=reason, nodes=f"{slot.node} {slot.name}")

    def is_slot_retired(self) -> bool:
        has_any = any(f".retired.{self._slot.node}." in name for name in self._listed)
        return has_any and f"{self._slot.node} {self._slot.name}" in self.notes().retired_slots()

    def keep_off(self, kind: str, suspects: Collection[str], reason: str = "") -> None:
        """Off this job's suspect nodes, or all of them. A `fault` holds for all later rounds, an `avoid` for one."""
        own = [node for node in self._slot.nodes if node in suspects] or self._slot.nodes
        self.note(f"{kind}.{self._slot.node}", reason=reason, nodes=",".join(own))
        nodes = {*own, *self.notes().about_nodes("avoid", self._name.round), *self.faulty_nodes()}
        if self._queues_ahead and self.has_other_node(nodes):
            self._batch.keep_off(self._jobs(), nodes)

    def _jobs(self) -> list[str]:
        """The next round's. The worker that queues them may be a moment behind this one, so wait a little."""
        for _ in signals.ticks(3, 0.5):
            if queued := self.notes().get(self._next.round, "queued"):
                return list(queued["jobs"])
        return self._batch.jobs(self._next)

    def _queue(self) -> None:
        tasks = self._run.tasks_of(self._name.pool)
        progress, finished = self._run.progress(tasks)
        order = self._order.following(progress, finished, self.faulty_nodes())
        left = len(tasks) - len(finished)
        if not order or not left or self.notes().get(self._name.round, "cancelled"):
            return
        if not self.note("order", self._next.round, **asdict(order)) and self._batch.jobs(self._next):
            return
        avoid = order.exclude if order.exclude and self.has_other_node(order.exclude) else []
        try:
            workers = self._pool.workers_for(left, self.may_get_more)
            jobs = self._batch.submit_after(self._name, self._next, workers, avoid)
        except Refused as refusal:
            print(f"clusterbench: the next round could not be queued ahead: {refusal}", file=sys.stderr)
            self.note("refused", self._next.round, reason=str(refusal))
        else:
            self.note("queued", self._next.round, jobs=jobs)
