"""One attempt at a task: its unfinished groups in turn, with a record of each measurement's start and end."""

from __future__ import annotations

import time
from collections.abc import Sequence
from itertools import takewhile

from ..faults import NodeFault, Stopped
from ..format.journal import Journal
from ..format.plan import Group, Point
from ..format.records import Record, TaskRecords, Trial
from ..measure.runner import Runner
from ..slot import Slot
from . import roll_call
from .neighbours import Neighbours

MAX_LOST = 3  # how often a worker may die during one measurement
MAX_STOPPED = 5  # how often its job may be stopped during one, not counting the time limit


class TaskAttempt:
    def __init__(
        self, runner: Runner, slot: Slot, neighbours: Neighbours, journal: Journal, points: dict[str, Point]
    ) -> None:
        self._runner, self._slot, self._neighbours = runner, slot, neighbours
        self._journal, self._points = journal, points

    def run(self, group: Group, history: TaskRecords, first_round: int, had_whole_job: bool) -> list[Record]:
        trials = [trial for trial in history.of(group) if trial.round >= first_round]
        if reason := _hopeless(trials):
            return self._give_up(group, "failed", reason)
        for key in group.points:
            self._runner.get_ready(self._points[key])  # now, so that no image is loaded between two variants
        if self._slot.places == 1:
            return [self._measure(group, key, had_whole_job) for key in group.points]
        # A measurement that crashes the node also kills the other slots' work. So final tries run one at a time,
        # and the innocent ones pass.
        if len(_losses(trials)) < MAX_LOST - 1:
            with self._neighbours.measuring(alone=False):
                records = (self._measure(group, key, had_whole_job, beside_others=True) for key in group.points)
                finished = list(takewhile(lambda record: not record.get("out_of_memory"), records))
            if len(finished) == len(group.points):
                return finished
        with self._neighbours.measuring(alone=True):
            return [self._measure(group, key, had_whole_job=False) for key in group.points]

    def _measure(self, group: Group, key: str, had_whole_job: bool, beside_others: bool = False) -> Record:
        point, journal = self._points[key], self._journal
        journal.heading(f"{point.label}, repeat {group.repeat}")
        begun = {"started": time.time(), "log": [journal.position] * 2}
        self._record(group, key, {"status": "started", **begun})
        steps = ["command"]

        def announce(step: str) -> None:
            if step != steps[-1]:
                steps.append(step)
                self._record(group, key, {"status": "started", **begun, "started": time.time(), "step": step})

        try:
            result = self._runner.measure(key, point, group.repeat, journal, announce)
            if self._may_be_a_dead_node(result):
                roll_call.require_answers(self._slot)
            if beside_others and result.get("out_of_memory"):  # the slots share one limit, so another may be the cause
                result.update(status="interrupted", reason="ran out of memory beside other slots", hopeless=False)
            elif self._slot.places > 1 and not beside_others:
                result["alone"] = True
            return self._record(group, key, result)
        except (NodeFault, OSError) as fault:
            self._record(group, key, {"status": "interrupted", "reason": str(fault), "blameless": True, **begun})
            raise
        except Stopped:
            begun["log"] = [begun["log"][0], journal.position]  # type: ignore[index]
            if not self._slot.batch.is_out_of_time():
                self._record(group, key, {"status": "interrupted", "reason": "its job was stopped", **begun})
            elif had_whole_job:
                reason = "does not fit the job's time limit; raise slurm.time, then use --retry-failed"
                self._give_up(group, "timeout", self._runner.setup.give_up() or reason, begun)
            else:
                reason = "its job reached the time limit"
                self._record(group, key, {"status": "interrupted", "reason": reason, "blameless": True, **begun})
            raise

    def _may_be_a_dead_node(self, result: Record) -> bool:
        """A job for pairs outlives its nodes. Any other ends with them, but not at once."""
        is_unexplained = len(self._slot.nodes) > 1 and result.get("step") == "command" and "failed_node" not in result
        return result["status"] in ("failed", "timeout") and (self._slot.is_pair or is_unexplained)

    def _give_up(self, group: Group, status: str, reason: str, begun: Record | None = None) -> list[Record]:
        record = {"started": time.time(), **(begun or {}), "status": status, "reason": reason, "hopeless": True}
        return [self._record(group, key, record) for key in group.points]

    def _record(self, group: Group, key: str, fields: Record) -> Record:
        record = {"group": group.key, "point": key, "repeat": group.repeat, **fields, **self._runner.provenance}
        if fields["status"] != "started":
            record["ended"] = round(time.time(), 3)
        if self._points[key].mpi:
            record["node_list"] = ",".join(self._slot.nodes_of(self._points[key]))
        self._journal.record(record)
        return record


def _losses(trials: Sequence[Trial]) -> list[str]:
    """The node of each trial whose worker died in the middle of a measurement."""
    return [trial.node for trial in trials if "started" in trial.statuses]


def _hopeless(trials: Sequence[Trial]) -> str | None:
    """A reason to give up a group whose measurements never end, and so never use up their retries."""
    if len(lost := _losses(trials)) >= MAX_LOST:
        return (
            f"its worker or node died under it {len(lost)} times (on {', '.join(sorted(set(lost)))}); it may exhaust "
            "memory or crash the node"
        )
    records = [record for trial in trials for record in trial.records.values()]
    stopped = sum(record["status"] == "interrupted" and not record.get("blameless") for record in records)
    if stopped >= MAX_STOPPED:
        return f"its job was stopped under it {stopped} times; it may be too long for the time limit or for preemption"
    return None
