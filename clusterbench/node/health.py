"""Telling a broken node from a broken command: do the measurements that fail here pass elsewhere?"""

from __future__ import annotations

from .history import Record
from .plan import Group, Task
from .storage import RunDirectory

SUSPICIOUS_STREAK = 3


class Health:
    def __init__(self, run: RunDirectory, node: str) -> None:
        self._run, self._node = run, node
        self._streak: list[tuple[Task, Group]] = []
        self._reason = ""
        self._patience = SUSPICIOUS_STREAK

    def observe(self, task: Task, group: Group, records: list[Record]) -> None:
        failed = [record for record in records if record["status"] in ("failed", "timeout")]
        if any(record["status"] == "ok" for record in records):
            self._streak.clear()
        elif failed and group.retries and not any(record.get("step") == "prepare" for record in failed):
            self._streak.append((task, group))
            self._reason = failed[-1]["reason"]

    @property
    def is_in_doubt(self) -> bool:
        return len(self._streak) >= self._patience

    def give_benefit_of_doubt(self) -> None:
        self._patience = 4 * len(self._streak)

    def verdict(self) -> str | None:
        """Why this node is broken; None if it is not, or if no other node has said yet."""
        if len(self._streak) < SUSPICIOUS_STREAK:
            return None
        sample = self._streak[:10]
        histories = {task: self._run.history(task) for task, _ in sample}
        elsewhere = [
            trial.passed(group)
            for task, group in sample
            for trial in histories[task].of(group)
            if trial.node != self._node and trial.is_whole(group)
        ]
        if not all(elsewhere):
            self._streak.clear()
        elif len(elsewhere) >= 2:
            return f"{len(self._streak)} measurements in a row failed here and not elsewhere (last: {self._reason})"
        return None
