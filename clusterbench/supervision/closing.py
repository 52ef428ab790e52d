"""Telling the idle workers of a steered run that nothing more will come in their round, so that they can leave."""

import time
from collections import defaultdict
from itertools import count

from clusterbench.node.format.rounds import note_path
from clusterbench.rundir.tracker import Tracker
from clusterbench.schedulers.scheduler import Job

PATIENCE = 5  # seconds for which a round must be at a standstill; workers take a retry as a last resort well within it


class RoundCloser:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._still_since: dict[tuple[str, int], tuple[float, int]] = {}  # by pool and round; also its number of tasks
        self._closed: set[tuple[str, int]] = set()

    def check(self, absent: frozenset[str]) -> None:
        """Call it after a listing that succeeded."""
        tracker, rounds = self._tracker, defaultdict(list)
        for job in tracker.jobs:
            if job.phase == "running" and job.name.pool in tracker.index.open_pools and job.name.round:
                rounds[job.name.pool, job.name.round].append(job)
        for key in rounds.keys() - self._closed:
            now, tasks = time.monotonic(), len(tracker.pools[key[0]])
            since, earlier_tasks = self._still_since.pop(key, (now, tasks))
            if tasks != earlier_tasks or not self._is_at_standstill(*key, rounds[key], absent):
                continue
            self._still_since[key] = since, tasks
            if now >= since + PATIENCE:
                tracker.directory.create(note_path(*key, "closed"))
                self._closed.add(key)

    def _is_at_standstill(self, pool: str, number: int, jobs: list[Job], absent: frozenset[str]) -> bool:
        """Whether all that the steering waits for lies in another pool, or is out of these jobs' reach."""
        tracker, folder = self._tracker, f"Rounds/{pool}/{number:04d}"
        left = [name for name, tally in tracker.pools[pool].items() if tally.left]
        if not (left := [name for name in left if absent.isdisjoint(tracker.index.tasks[name].pair or ())]):
            return bool(tracker.left)
        claims = set(tracker.directory.names(folder))
        if any(f"{task}.1" not in claims for task in left):
            return False
        released, held = set(tracker.directory.names(f"{folder}/released")), []
        for task in left:
            turn = next(turn for turn in count(1) if f"{task}.{turn + 1}" not in claims)
            if f"{task}.{turn + 1}" not in released:
                held.append(f"{folder}/{task}.{turn}")
        owners = [owner.decode() for owner in tracker.directory.read(held).values()]
        # A requeued job keeps its number. Its earlier slots are told by their files, which they removed as they left.
        tokens = [f"{folder}/owners/{owner}" for owner in owners if any(job.owns(owner) for job in jobs)]
        return len(owners) == len(held) and not tracker.directory.read(tokens)
