"""Telling a broken node or slot from a broken command: do the measurements that fail here pass elsewhere?"""

from __future__ import annotations

from ..format.plan import Group, Task
from ..format.records import Record, suspects
from ..format.storage import SharedRun
from ..slot import Slot

SUSPICIOUS_STREAK = 3


class Health:
    def __init__(self, run: SharedRun, slot: Slot) -> None:
        self._run, self._slot = run, slot
        self._streak: list[tuple[Task, Group, Record]] = []  # the failures since something last passed here
        self._patience = SUSPICIOUS_STREAK
        self.is_proven = False  # the latest measurement here passed

    def observe(self, task: Task, group: Group, records: list[Record]) -> None:
        failed = [record for record in records if record["status"] in ("failed", "timeout")]
        self.is_proven = any(record["status"] == "ok" for record in records)
        if self.is_proven:
            self._streak.clear()
        elif (
            failed
            and group.retries
            and not any(record.get("step") in ("build", "prepare") or record.get("hopeless") for record in failed)
        ):
            self._streak.append((task, group, failed[-1]))

    @property
    def is_in_doubt(self) -> bool:
        return len(self._streak) >= SUSPICIOUS_STREAK

    @property
    def should_pause(self) -> bool:
        """Whether to take no new task until the failures have been retried elsewhere."""
        return len(self._streak) >= self._patience

    def give_benefit_of_doubt(self) -> None:
        self._patience = 4 * len(self._streak)

    @property
    def suspects(self) -> set[str]:
        return {node for *_, record in self._streak for node in suspects(record)}

    def verdict(self) -> str | None:
        """Why this place is broken; None if it is not, or if too few of its failures have been retried elsewhere."""
        if not self.is_in_doubt:
            return None
        sample = self._streak[:10]
        histories = {task: self._run.records(task) for task, *_ in sample}
        elsewhere = [
            trial.passed(group)
            for task, group, _ in sample
            for trial in histories[task].of(group)
            if (trial.node, trial.slot) != (self._slot.node, self._slot.name) and trial.is_whole(group)
        ]
        if not all(elsewhere):
            self._streak.clear()
        elif len(elsewhere) >= 2:
            last = self._streak[-1][2]["reason"]
            return f"{len(self._streak)} measurements in a row failed here and not elsewhere (last: {last})"
        return None
