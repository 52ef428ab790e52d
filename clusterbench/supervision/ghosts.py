"""Jobs that a crashed scheduler lists as running, though they have ended. They keep the next round waiting."""

import time

from clusterbench.rundir.tracker import Tracker
from clusterbench.schedulers.scheduler import Job

SHORTEST_PAUSE, LONGEST_PAUSE = 15, 300  # seconds between two looks


class GhostWatch:
    """It looks only while no result arrives, and ever less often, since long measurements are just as silent."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._finished = tracker, -1
        self._silent_since = self._last_look = 0.0
        self._suspects: list[Job] = []

    def check(self) -> list[Job]:
        """Call it after a listing that succeeded. A job that is just starting or ending fails only one look."""
        tracker, now = self._tracker, time.monotonic()
        if (finished := tracker.total - tracker.left) != self._finished:
            self._finished, self._silent_since, self._last_look, self._suspects = finished, now, now, []
        pause = 0 if self._suspects else min(LONGEST_PAUSE, (now - self._silent_since) / 4)
        running = [job for job in tracker.live_jobs if job.phase == "running"]
        if not running or now - self._last_look < max(SHORTEST_PAUSE, pause):
            return []
        earlier, self._suspects = self._suspects, tracker.scheduler.ghosts(tracker.plan, running)
        self._last_look = now
        return [job for job in self._suspects if job in earlier]
