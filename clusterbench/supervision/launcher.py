"""Starting rounds from the command, without ever starting one twice."""

import time
import uuid
from dataclasses import asdict, replace
from functools import cached_property

from clusterbench.node.batch.system import QueueFull, Refused
from clusterbench.node.format.batches import batch_file
from clusterbench.node.format.plan import JobName, Placement
from clusterbench.node.format.rounds import RoundNotes, RoundOrder, note_path
from clusterbench.progress import Progress
from clusterbench.rundir.secrets import require_secrets
from clusterbench.rundir.tracker import Tracker
from clusterbench.schedulers.scheduler import Submission
from clusterbench.supervision.pair_nodes import choose_nodes
from clusterbench.wording import some

RIVAL_WAIT = 12  # seconds for another command, which has ordered a round, to submit it
QUIET_TIME = 3  # seconds for which none of the run's other jobs must have been at work before pairs are measured


class Launcher:
    def __init__(self, tracker: Tracker, progress: Progress) -> None:
        self._tracker, self._progress = tracker, progress
        self._directory, self._plan = tracker.directory, tracker.plan
        self._due: dict[str, tuple[float, Submission]] = {}  # by pool: from when on to submit what
        self._pause = 1.0
        self.refusals: dict[str, str] = {}  # by pool
        self.new_files: dict[str, list[str]] = {}  # by pool: what the workers of its next start must see
        self.is_queue_full = self.is_refused = False
        self.begun: set[str] = set()  # the pools that this command has started, or has found running
        self._quiet_since = 0.0
        self._asked: dict[str, Submission] = {}  # by pool for pairs: its latest

    def is_due(self, pool: str) -> bool:
        return pool in self._due

    def withdraw(self, pool: str) -> None:
        self._due.pop(pool, None)

    def due_on_idle_nodes(self) -> set[str]:
        """The pools that are still to be submitted, and whose own node is free."""
        pinned = {pool: node for pool in self._due if (node := self._plan.pools[pool].node)}
        idle = self._tracker.scheduler.idle_nodes(self._plan) if pinned else set()
        return {pool for pool, node in pinned.items() if node in idle}

    def has_better_nodes(self, pool: str) -> bool:
        """Of a pool for pairs: whether a new job could start at once, on other nodes than the last has asked for."""
        last = self._asked.get(pool)
        try:
            choice = choose_nodes(self._tracker, pool, last.avoid if last else ())
        except Refused:
            return False
        return choice.is_free and not (last and last.nodes == choice.nodes)

    def start(self, pool: str, notes: RoundNotes) -> None:
        """Order a new round, as when a person starts or resumes the run."""
        self.begun.add(pool)
        needs = self.new_files.pop(pool, [])
        number, latest = self._tracker.next_round(pool, notes), notes.order(notes.latest)
        is_given_up = notes.get(notes.latest, "refused") or notes.get(notes.latest, "cancelled")
        is_unsubmitted = notes.latest > notes.latest_queued and not is_given_up
        if latest and is_unsubmitted and latest.plan == self._plan.file and number == notes.latest + 1 and not needs:
            # Another command has ordered this round. It may be submitting it now, or have been killed. Jobs of one
            # round share their claims, so submitting the same round after a wait is safe either way.
            self._schedule(pool, notes.latest, latest, RIVAL_WAIT, notes)
        else:
            progress, finished = self._progress_of(pool)
            self._order(
                pool,
                number,
                RoundOrder(self._plan.file, number, progress, finished, needs=[self._proof, *needs]),
                notes,
            )

    @cached_property
    def _proof(self) -> str:
        """A new file among the results. A node that sees it is not writing to a folder that has been set aside."""
        name = f"{self._plan.layout.results}/.{uuid.uuid4().hex}"
        self._directory.write({name: b""})
        return name

    def follow_up(self, pool: str, notes: RoundNotes) -> bool:
        """Order the round that the nodes could not queue. False if too many in a row have recorded nothing."""
        last = notes.order(notes.latest_queued)
        order = last and last.following(*self._progress_of(pool), notes.faults())
        if order:
            self._order(pool, notes.latest + 1, order, notes)
        return bool(order)

    def submit_due(self) -> None:
        """Call it after a listing that succeeded."""
        for job in self._tracker.jobs:
            if job.name.pool in self._due and (job.is_active or job.name == self._due[job.name.pool][1].name):
                del self._due[job.name.pool]
        if self._tracker.live_jobs and not self._tracker.scheduler.is_cluster:
            return  # two pools would disturb each other
        if not (submissions := self._with_nodes(self._ready())):
            return
        require_secrets(self._plan.secrets, self._directory.host)
        self.is_queue_full, self._pause = False, min(30, self._pause * 1.5)
        queued, retry_time = [], time.monotonic() + self._pause
        for submission, outcome in zip(
            submissions, self._tracker.scheduler.submit(self._plan, submissions), strict=True
        ):
            _, pool, number = submission.name
            del self._due[pool]
            if isinstance(outcome, list):
                self._directory.create(note_path(pool, number, "queued"), jobs=outcome)
                queued += outcome
                self._pause = 1.0
            elif isinstance(outcome, QueueFull):
                self._due[pool], self.is_queue_full = (retry_time, submission), True
            else:
                self._refuse(submission.name, outcome)
        if queued and self._tracker.scheduler.has_queue:
            self._progress.say(f"Submitted job {some(queued, 8)}")

    def _refuse(self, name: JobName, refusal: Refused) -> None:
        self._directory.create(note_path(name.pool, name.round, "refused"), reason=str(refusal))
        self.refusals[name.pool], self.is_refused = str(refusal), True

    def _with_nodes(self, ready: list[Submission]) -> list[Submission]:
        """A job for pairs takes the nodes that are free, so it waits until the run's other jobs have left theirs."""
        others = [each for each in ready if self._plan.pools[each.name.pool].placement is not Placement.PAIR]
        if others or any(not job.is_pending for job in self._tracker.live_jobs):
            self._quiet_since = time.monotonic()
        if others or not ready or (len(self._plan.pools) > 1 and time.monotonic() < self._quiet_since + QUIET_TIME):
            return others
        name, self._quiet_since = ready[0].name, time.monotonic()
        try:
            nodes = choose_nodes(self._tracker, name.pool, ready[0].avoid).nodes
        except Refused as refusal:
            del self._due[name.pool]
            self._refuse(name, refusal)
            return []
        self._asked[name.pool] = ready[0]._replace(nodes=nodes)
        return [self._asked[name.pool]]

    def _ready(self) -> list[Submission]:
        """Those whose time has come, and that nobody has cancelled meanwhile."""
        ready = {pool: submission for pool, (when, submission) in self._due.items() if when <= time.monotonic()}
        notes = self._directory.notes(self._plan) if ready else {}
        for pool, submission in ready.items():
            if cancelled := notes[pool].get(submission.name.round, "cancelled"):
                self.refusals[pool] = cancelled["reason"]
                del self._due[pool]
        submissions = [submission for pool, submission in ready.items() if pool in self._due]
        if len(submissions) > 1:  # under a limit on jobs, one for a busy node would keep out one that could start
            startable = self.due_on_idle_nodes()
            submissions.sort(key=lambda submission: submission.name.pool not in startable)
        return submissions

    def _order(self, pool: str, number: int, order: RoundOrder, notes: RoundNotes) -> None:
        if (
            self._plan.first_batch and self._tracker.index.batches
        ):  # a worker that missed the latest batch might find nothing to do
            order = replace(order, needs=sorted({*order.needs, batch_file(self._tracker.index.batches)}))
        is_mine = self._directory.create(note_path(pool, number, "order"), **asdict(order))
        self._schedule(pool, number, order, 0 if is_mine else RIVAL_WAIT, notes)

    def _schedule(self, pool: str, number: int, order: RoundOrder, delay: float, notes: RoundNotes) -> None:
        name = JobName(self._directory.tag(self._plan.run_id), pool, number)
        left = sum(tally.left > 0 for tally in self._tracker.pools[pool].values())
        avoid = {*order.exclude, *notes.about_nodes("avoid", max(order.first, notes.latest_queued))}
        others = (when for when, _ in self._due.values() if self.is_queue_full)  # it must not jump the line
        self._due[pool] = (
            max([time.monotonic() + delay, *others]),
            Submission(name, self._plan.pools[pool].workers_for(left, pool in self._tracker.index.open_pools), avoid),
        )

    def _progress_of(self, pool: str) -> tuple[int, list[str]]:
        tallies = self._tracker.pools[pool]
        return sum(tally.progress for tally in tallies.values()), [name for name in tallies if not tallies[name].left]
