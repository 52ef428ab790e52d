"""Following a run until it is finished, or until nothing more can be done for it."""

import random
import time
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from clusterbench.hosts import operations
from clusterbench.node.format.hostlist import expand
from clusterbench.node.format.plan import JobName, Placement
from clusterbench.node.format.rounds import RoundNotes, note_path
from clusterbench.progress import SO_FAR, Progress
from clusterbench.rundir.ledger import SPENT, Ledger
from clusterbench.rundir.needs import awaited_first_repeats, unmet_need
from clusterbench.rundir.tracker import Tracker
from clusterbench.schedulers.scheduler import JOB_FAILED, Job
from clusterbench.supervision.closing import RoundCloser
from clusterbench.supervision.ghosts import GhostWatch
from clusterbench.supervision.jobs import CANCELLED, cancel_pools
from clusterbench.supervision.launcher import Launcher
from clusterbench.supervision.pair_nodes import absent_nodes, has_lost_its_worker, notes_of
from clusterbench.supervision.status import has_faults
from clusterbench.wording import some

if TYPE_CHECKING:
    from clusterbench.supervision.steering import Steerer

STUCK_PATIENCE = 60  # seconds for which a reason must last before a job is given up, and loses its place in the queue


class Replaced(Exception):
    """A later deploy has taken the run over."""


class Supervisor:
    def __init__(self, tracker: Tracker, progress: Progress) -> None:
        self._tracker, self._progress = tracker, progress
        self._directory, self._plan = tracker.directory, tracker.plan
        self.launcher = Launcher(tracker, progress)
        self.stopped: dict[str, str] = self.launcher.refusals  # by pool: why nothing more is done for it
        self._since: dict[tuple[str, str], float] = {}  # when a pool was first seen in some state
        self._said: set[str] = set()
        self._fs_delay: float | None = None
        self._steerer: Steerer | None = None
        self._closer = RoundCloser(tracker)
        self._absent: frozenset[str] = frozenset()  # the nodes of pairs that cannot be had, as last listed
        self._ended_earlier: set[str] = set()  # the jobs that ended before we attached
        self._began, self._ghosts = time.monotonic(), GhostWatch(tracker)
        self._attached: dict[tuple[str, int], int] = {}  # pool and its latest round then -> its latest active round

    def attach(self, notes: dict[str, RoundNotes]) -> set[str]:
        """Returns the pools that have active jobs. What was cancelled before now is no reason to stop."""
        self._ended_earlier = {job.id for job in self._tracker.jobs if not job.is_active}
        active = sorted((job.name for job in self._tracker.jobs if job.is_active), key=lambda name: name.round)
        self._attached = {(name.pool, notes[name.pool].latest_queued): name.round for name in active if name.round}
        self.launcher.begun.update(name.pool for name in active)
        self._absent = absent_nodes(self._tracker)
        return {name.pool for name in active}

    def steer(self) -> None:
        """In a steered run, plan what the results so far call for. Raises Replaced after another deploy."""
        tracker = self._tracker
        if not self._plan.first_batch:
            return
        if tracker.may_be_replaced and self._directory.plan().first_batch != self._plan.first_batch:
            raise Replaced
        if not self._steerer:
            from clusterbench.supervision.steering import Steerer  # it loads the config's libraries

            self._steerer = Steerer(tracker)
        for name, pool in self._plan.pools.items():
            if pool.node and not any(tally.left for tally in tracker.pools[name].values()):
                self.launcher.begun.discard(name)  # its job leaves at once, so a retest starts it anew
        self._steerer.step(self._absent.union(self._plan.pools[name].node for name in self.stopped))

    def follow(self) -> None:
        tracker, began = self._tracker, time.monotonic()
        self._finished_before = tracker.total - tracker.left
        next_listing, finished_at = began + tracker.scheduler.shortest_pause, None
        while True:
            now = time.monotonic()
            if tracker.is_finished and finished_at is None:
                finished_at = next_listing = now
            # Files are cheap to look at. The scheduler serves everyone, so it is asked less and less often.
            pause = max(tracker.scheduler.shortest_pause, (now - began) / 10) if not tracker.is_finished else 0.05
            if is_listing := now >= next_listing:
                after_finish = (now - finished_at) / 2 if finished_at else 0
                next_listing = now + min(30, max(pause, after_finish)) * random.uniform(0.9, 1.1)
            if is_listed := tracker.poll(is_listing):
                self._absent = absent_nodes(tracker)
            self.steer()
            unit = SO_FAR if tracker.index.open_pools else ""
            self._progress.update("Measuring", tracker.total - tracker.left, tracker.total, unit)
            if is_listed and not self._act():
                return
            if is_listing and not is_listed:
                if tracker.is_finished:
                    return  # the workers cancel what is still queued
                self._say_once(
                    f"{tracker.scheduler.title} does not answer ({tracker.listing_error}); the jobs are not affected"
                )
            if not tracker.is_finished or finished_at:
                time.sleep(min(self._pause_for_files(now - began), max(0, next_listing - time.monotonic())))

    def _pause_for_files(self, elapsed: float) -> float:
        """Shorter while slots may be waiting for the next batch: a twentieth of the time that a measurement takes."""
        tracker, pools = self._tracker, self._plan.pools
        pause = min(3, elapsed / 50)
        slots = sum(pools[name].workers * pools[name].slots for name in tracker.index.open_pools)
        if slots and tracker.left <= 4 * slots:
            pause = min(pause, slots * elapsed / 20 / max(1, tracker.total - tracker.left - self._finished_before))
        return max(0.03, pause)

    def _act(self) -> bool:
        """Do what the latest listing calls for. False if there is nothing more to wait for."""
        tracker, live = self._tracker, defaultdict(list)
        for job in tracker.live_jobs:
            live[job.name.pool].append(job)
        unfinished = {pool for pool, tallies in tracker.pools.items() if any(tally.left for tally in tallies.values())}
        needed = unfinished.union(tracker.index.open_pools)
        if surplus := [job for job in tracker.live_jobs if job.is_pending and job.name.pool not in needed]:
            tracker.scheduler.cancel(self._plan, surplus)
        if ghosts := self._ghosts.check():
            self._progress.say(
                f"Job {some([job.id for job in ghosts], 8)} had ended unnoticed; its work goes to another."
            )
            self._write_off(ghosts)
        if unfinished and Ledger(tracker).is_spent():
            self._stop_spending(unfinished)
        for pool in unfinished & live.keys():
            self._since.pop((pool, "idle"), None)
            self._watch_pending(pool, live[pool])
        idle = [pool for pool in unfinished - live.keys() - self.stopped.keys() if not self.launcher.is_due(pool)]
        notes = self._directory.notes(self._plan) if idle else {}
        for pool in sorted(self.launcher.begun.intersection(idle)):
            self._revive(pool, notes[pool])
        for pool in sorted(set(idle) - self.launcher.begun):  # its first tasks have come, or it needs others
            if CANCELLED in self.stopped.values():
                self.stopped[pool] = CANCELLED
            elif self.may_start(pool):
                self.launcher.start(pool, notes[pool])
        self._closer.check(self._absent)
        self.launcher.submit_due()
        if self.launcher.is_queue_full:
            self._say_once(
                f"You have as many jobs as {tracker.scheduler.title} allows; the rest are submitted as others end."
            )
            self._make_room(live)
        for pool in (unfinished & live.keys()) - self.stopped.keys():
            if self._plan.pools[pool].placement is Placement.PAIR and not self.launcher.is_due(pool):
                self._replace_if_useless(pool, live[pool])
        # Once all is recorded, a job that lingers (on a dead node, say) is not waited for long.
        is_lingering = not needed and self._has_lasted("", "finished", 10)
        if is_lingering and live:
            tracker.scheduler.cancel(self._plan, tracker.live_jobs)
        awaits_files = self._steerer and self._steerer.awaits_files
        return bool(unfinished - self.stopped.keys() or awaits_files or (live and not is_lingering))

    def may_start(self, pool: str) -> bool:
        """If it will never be able to, it is stopped."""
        if Ledger(self._tracker).is_spent():
            self.stopped[pool] = SPENT
        elif self._plan.pools[pool].is_later:
            return self.stopped.keys() >= awaited_first_repeats(self._tracker)
        elif not (unmet := unmet_need(self._tracker, pool, partial(has_faults, self._tracker))):
            return True
        elif unmet.has_failed or not self.stopped.keys().isdisjoint(unmet.pools):
            self.stopped[pool] = f"not run, since {unmet.reason}"
        return False

    def _stop_spending(self, pools: set[str]) -> None:
        """Jobs that run end by themselves. Those that are queued would only wait to find out."""
        for pool in pools:
            self.stopped[pool] = SPENT
            self.launcher.withdraw(pool)
        if queued := [job for job in self._tracker.live_jobs if job.is_pending]:
            self._tracker.scheduler.cancel(self._plan, queued)

    def _make_room(self, live: dict[str, list[Job]]) -> None:
        """A job that waits for a busy node gives its place in the queue to one whose node is free, and queues again."""
        waiting = [pool for pool in live if self._plan.pools[pool].node and (pool, "pending") in self._since]
        waiting = [pool for pool in waiting if pool not in self.stopped and self._has_lasted(pool, "pending", 5)]
        if waiting and (wanted := self.launcher.due_on_idle_nodes()):
            notes, idle = self._directory.notes(self._plan), self._tracker.scheduler.idle_nodes(self._plan)
            for pool in [pool for pool in waiting if self._plan.pools[pool].node not in idle][: len(wanted)]:
                self._write_off(live[pool])
                self.launcher.start(pool, notes[pool])

    def _replace_if_useless(self, pool: str, jobs: list[Job]) -> None:
        """A job for pairs gives way if its worker has died, or if it waits for nodes while others are free."""
        notes = notes_of(self._tracker, pool)
        is_waiting = (pool, "pending") in self._since and self._has_lasted(pool, "pending", 5)
        if any(has_lost_its_worker(job, notes) for job in jobs):
            self._write_off(jobs)
            self.launcher.follow_up(pool, notes)
        elif is_waiting and self.launcher.has_better_nodes(pool):
            self._write_off(jobs)
            self.launcher.start(pool, notes)
            del self._since[pool, "pending"]

    def _watch_pending(self, pool: str, jobs: list[Job]) -> None:
        node, first = self._plan.pools[pool].node, min(job.name.round for job in jobs)
        current = [job for job in jobs if job.name.round == first]
        reason, ours = (
            current[0].reason,
            {name for job in self._tracker.live_jobs if not job.is_pending for name in expand(job.nodes)},
        )
        is_for_pairs = self._plan.pools[pool].placement is Placement.PAIR
        awaits_our_jobs = ours if is_for_pairs else node and (node in ours or (ours and current[0].awaits_own_jobs))
        if awaits_our_jobs or not all(job.is_pending for job in current):
            self._since.pop((pool, "pending"), None)
            self._since.pop((pool, "stuck"), None)
            return
        if self._has_lasted(pool, "pending", 5) and (advice := self._tracker.scheduler.advice_on_waiting()):
            self._say_once(advice)
        if not all(job.may_be_stuck for job in current):
            self._since.pop((pool, "stuck"), None)
        elif self._has_lasted(pool, "stuck", 5) and self._has_had_nodes(current[0].name):
            # The request is sound, since the round has started. Slurm may hold a job that it sent to a dead node.
            del self._since[pool, "stuck"]
            self._write_off(current)
            return
        elif self._has_lasted(pool, "stuck", STUCK_PATIENCE):
            del self._since[pool, "stuck"]
            if self._tracker.scheduler.is_stuck(self._plan, current[0]):
                self._stop(pool, jobs, f"the job can never start: {reason}")
                return
        if (node or is_for_pairs) and self._has_lasted(pool, "pending", self._plan.node_wait):
            which = "the node" if node else "a node of each pair that is left"
            self._stop(pool, jobs, f"{which} stayed busy or down past node_wait: {reason}")
        elif not node and self._has_lasted(pool, "pending", 5):
            self._say_once(f"Pending: {reason}")

    def _has_had_nodes(self, name: JobName) -> bool:
        """Of a round. Its workers may have died before they could write their note."""
        is_listed_so = any(job.name == name and job.nodes for job in self._tracker.jobs)
        return is_listed_so or bool(notes_of(self._tracker, name.pool).get(name.round, "started"))

    def _write_off(self, jobs: list[Job]) -> None:
        """Cancel jobs so that others take their place. The note tells every attached command that no person did."""
        for job in jobs:
            self._directory.create(note_path(job.name.pool, job.name.round, f"replaced.{job.id}"))
        self._tracker.scheduler.cancel(self._plan, jobs)

    def _stop(self, pool: str, jobs: list[Job], reason: str) -> None:
        self.stopped[pool] = reason
        cancel_pools(self._tracker, [pool], jobs, reason)

    def _revive(self, pool: str, notes: RoundNotes) -> None:
        """The pool has work left and no job: start another round, or say why not."""
        self._since.pop((pool, "pending"), None)
        number = notes.latest_queued
        if any(job.name.pool == pool and job.name.round > number for job in self._tracker.jobs):
            number = notes.latest  # a worker queued this round, but was ended before it could write the note
        number = self._attached.get((pool, number), number)
        ended = [job for job in self._tracker.jobs if job.name.pool == pool and job.name.round in (number, 0)]
        order, has_started = notes.order(number), notes.get(number, "started")
        is_first = not order or order.first == number
        replaced = [job for job in ended if notes.get(job.name.round, f"replaced.{job.id}")]
        cancelled = [job for job in ended if job.phase == "cancelled" and job not in replaced]
        if note := notes.get(number, "cancelled"):
            self.stopped[pool] = note["reason"]
        elif any(job.nodes and job.id not in self._ended_earlier for job in cancelled):
            self.stopped[pool] = CANCELLED
        elif not (self._has_lasted(pool, "idle", self._delay()) or self._have_said_all(ended)):
            self._say_once("The jobs have ended; waiting for their files to show up.")
        elif not (has_started or replaced) and (reason := self._why_not_started(ended, is_first)):
            self.stopped[pool] = reason
        elif not self.launcher.follow_up(pool, notes):
            causes = "".join(f"\n  {node}: {reason}" for node, reason in list(notes.faults().items())[:5])
            self.stopped[pool] = f"the workers get nothing done{causes or self._diagnosis(ended)}"

    def _why_not_started(self, ended: list[Job], is_first: bool) -> str:
        """Of a round in which no worker has begun. Empty if it was a mishap, so that another round is worth a try."""
        scheduler, phases = self._tracker.scheduler, {job.phase for job in ended}
        if "node_lost" in phases or (not ended and scheduler.has_restarted(self._plan, time.monotonic() - self._began)):
            return ""
        if scheduler.has_queue and phases <= {"cancelled"}:
            return CANCELLED
        return f"the workers did not start{self._diagnosis(ended)}" if is_first else ""

    def _have_said_all(self, ended: list[Job]) -> bool:
        """Whether each never ran, or its last line is here, so that there is nothing to wait for."""
        logs = self._plan.layout.logs
        wanted = {job.log for job in ended if job.nodes}
        found = self._directory.read(
            [f"{logs}/{name}" for name in wanted.intersection(self._directory.names(logs))], -300
        )
        return bool(ended) and sum(JOB_FAILED.encode() in tail for tail in found.values()) == len(wanted)

    def _diagnosis(self, ended: list[Job]) -> str:
        if self._directory.host.call(operations.free_bytes, self._directory.root) < 1 << 16:
            return ": the disk is full; free some space"
        logs = self._plan.layout.logs
        names = [job.log for job in ended] if self._tracker.scheduler.has_queue else self._directory.names(logs)
        found = self._directory.read([f"{logs}/{name}" for name in names if name.endswith(".out")], -1500)
        if not found:
            return (
                ", and left no log: the nodes probably cannot see or write the run directory (Slurm reports that as "
                "signal 53); put it on a shared file system, and check with `clusterbench doctor`"
            )
        name, tail = max(found.items(), key=lambda item: len(item[1]))
        return f"; {name} ends:" + "".join(f"\n  {line}" for line in tail.decode(errors="replace").splitlines()[-6:])

    def _delay(self) -> float:
        if self._fs_delay is None:
            self._fs_delay = self._directory.delay(self._plan)
        return self._fs_delay

    def _has_lasted(self, pool: str, state: str, seconds: float) -> bool:
        since = self._since.setdefault((pool, state), time.monotonic())
        return time.monotonic() - since >= seconds

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._progress.say(message)
