"""Which pair to start next, so that no node ever has two partners."""

from __future__ import annotations

from collections.abc import Iterable

from ..format.plan import Task


class PairQueue:
    """A pair starts as soon as both of its nodes are free, so one that hangs holds up no other nodes."""

    def __init__(self, nodes: Iterable[str]) -> None:
        self._waiting: dict[str, dict[str, Task]] = {node: {} for node in nodes}  # by node, then by name; in order
        self._busy: set[str] = set()
        self._to_look_at: dict[str, None] = {}  # the nodes for which something has changed

    def add(self, task: Task) -> None:
        """A task is passed over if it needs a node that the job lacks."""
        if all(node in self._waiting for node in task.nodes):
            for node in task.nodes:
                self._waiting[node][task.name] = task
                self._to_look_at[node] = None

    def take(self) -> Task | None:
        """Its nodes are busy until `release`."""
        while self._to_look_at:
            node = next(iter(self._to_look_at))
            del self._to_look_at[node]
            own = () if node in self._busy else self._waiting.get(node, {}).values()
            if task := next((task for task in own if self._busy.isdisjoint(task.nodes)), None):
                self._busy.update(task.nodes)
                self._remove(task)
                return task
        return None

    def release(self, task: Task) -> None:
        self._busy.difference_update(task.nodes)
        self._to_look_at.update(dict.fromkeys(task.nodes))

    def lose(self, node: str) -> None:
        for task in list(self._waiting.get(node, {}).values()):
            self._remove(task)
        self._waiting.pop(node, None)

    def _remove(self, task: Task) -> None:
        for node in task.nodes:
            del self._waiting[node][task.name]
