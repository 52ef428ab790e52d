"""One slot of a worker: claim a task, attempt it, and go on until none is left."""

from __future__ import annotations

import contextlib
import time
from itertools import filterfalse, islice

from ..faults import NodeFault, SlotFault, Stopped
from ..format.journal import Journal
from ..format.plan import Group, JobName, Placement, Point, Task
from ..format.records import TaskRecords, attempt_name
from ..format.rounds import RoundOrder
from ..format.seal import Sealer
from ..format.storage import SharedRun
from ..measure.runner import Runner
from ..slot import Slot
from ..system import signals
from .attempt import TaskAttempt
from .claims import Claims, Offer
from .health import Health
from .lanes import Lanes
from .neighbours import Neighbours
from .next_round import NextRound

LAST_RESORT_WAIT = 2  # seconds for another node or slot to take what has failed here
SECOND_OPINION_WAIT = 30
STEERING_WAIT = 30  # seconds for the steering command to plan more, on top of the file system's delay
TASKS_BETWEEN_RETRY_CHECKS = 4  # for a retry, while all goes well


def idle_pause(waited: float, expects_batch: bool) -> float:
    """Seconds until an idle slot's next look at the shared file system. A batch most often follows a result at once."""
    shortest, longest = (0.03, 2) if expects_batch else (2, 15)
    return min(longest, shortest + waited / 10)


class Worker:
    def __init__(self, run: SharedRun, name: JobName, order: RoundOrder, slot: Slot) -> None:
        self._run, self._order, self._slot = run, order, slot
        self._pool = run.plan.pools[name.pool]
        self._finished = set(order.finished)
        self._tasks: dict[str, Task] = {}  # that this slot may take
        self._unfinished: list[str] = []  # those that were unfinished when the round was ordered
        self._tasks_seen = 0
        self._find_new_tasks()
        self._neighbours = Neighbours(slot)
        self._claims = Claims(run.root / f"Rounds/{name.pool}/{name.round:04d}", slot.owner)
        is_pinned = self._pool.placement is Placement.NODE
        # Under a budget, tasks are taken strictly in order, however few of the workers have started.
        lanes = 1 if is_pinned or run.plan.max_node_hours else self._pool.workers * self._pool.slots
        self._lanes = Lanes(self._claims, lanes, slot.worker * self._pool.slots + slot.number)
        self._until_retry_check = 0
        self._next_round = NextRound(run, name, order, slot)
        self._health = Health(run, slot)
        self._has_other_slot = not is_pinned and (self._pool.slots > 1 or (slot.places > 1 and bool(slot.gpus)))
        self._idle_since: float | None = None  # of all the slots on this node
        self._steering_wait = STEERING_WAIT + (run.plan.fs_delay if slot.batch.is_cluster else 0)
        self._has_whole_job = True  # nothing has used up any of the time limit yet

    def work(self) -> None:
        next_round = self._next_round
        try:
            next_round.begin()
            if next_round.is_node_faulty():
                return
            try:
                self._measure_all()
            except SlotFault as fault:
                next_round.retire_slot(str(fault))
            self._neighbours.busy.let_go()
            self._claims.leave()
            if self._neighbours.present.let_go():  # the last slot to leave speaks for the job
                if declined := self._claims.released():
                    next_round.keep_off("avoid", {node for offer in declined for node in offer.avoid})
                is_last = not self._claims.has_owner_beside(f"{self._slot.node}_{self._slot.job}_")
                next_round.end(self._finished, is_last, nothing_to_claim=not declined)
        except Stopped:
            if self._slot.batch.is_out_of_time():
                with signals.postponed():
                    next_round.ensure()
        except (NodeFault, OSError) as fault:
            signals.sleep(0.3)  # the end of the job may be the cause
            with contextlib.suppress(OSError):
                next_round.keep_off("fault", getattr(fault, "nodes", ()), str(fault))
            raise
        finally:
            self._claims.leave()

    def _measure_all(self) -> None:
        if self._next_round.is_slot_retired():
            self._neighbours.tell(is_in_doubt=True)
            return
        with contextlib.closing(Runner(self._run, self._slot, self._pool, self._order.first)) as runner:
            while offer := self._claim():
                self._attempt(offer, runner)
                self._next_round.check()

    def _claim(self) -> Offer | None:
        """Retries come first: they also tell a slot whose commands all fail whether that is its own fault."""
        signals.check()
        self._until_retry_check -= 1
        if self._until_retry_check <= 0 or not self._health.is_proven:
            if offer := self._claim_released():
                return offer
            self._until_retry_check = TASKS_BETWEEN_RETRY_CHECKS
        return self._await_second_opinion() or self._claim_fresh() or self._await_work()

    def _claim_fresh(self) -> Offer | None:
        if not (offer := self._lanes.claim(self._unfinished)):
            self._find_new_tasks()
            offer = self._lanes.claim(self._unfinished)
        if offer:
            self._idle_since = None
        return offer

    def _find_new_tasks(self) -> None:
        self._run.read_batches()
        for task in islice(self._run.tasks.values(), self._tasks_seen, None):
            if task.pool == self._pool.name and task.slot in (None, self._slot.number):
                self._tasks[task.name] = task
                if task.name not in self._finished:
                    self._unfinished.append(task.name)
        self._tasks_seen = len(self._run.tasks)

    def _claim_released(self, last_resort: bool = False) -> Offer | None:
        for offer in self._claims.released():
            if self._may_take(offer, last_resort) and self._claims.take(offer):
                if not last_resort:
                    self._idle_since = None
                return offer
        return None

    def _may_take(self, offer: Offer, last_resort: bool) -> bool:
        if offer.task not in self._tasks or (offer.slot == self._slot.name and not last_resort):
            return False
        if set(self._slot.nodes).isdisjoint(offer.avoid) or (last_resort and not offer.firmly):
            return True
        # It failed on this node. If it did so in a slot where everything fails, a slot that works should try it.
        return self._health.is_proven and offer.slot in self._neighbours.in_doubt()

    def _await_second_opinion(self) -> Offer | None:
        """While its failures are being retried elsewhere, a slot in doubt takes only the retries of others."""
        for waited, _ in enumerate(signals.ticks(SECOND_OPINION_WAIT, 0.25)):
            self._check_health()
            if not self._health.should_pause or self._lanes.is_at_end:
                return None
            has_sound_neighbour = self._has_other_slot and not self._neighbours.all_in_doubt()
            if not (has_sound_neighbour or self._next_round.has_other_node(self._health.suspects)):
                return None
            if offer := self._claim_released():
                return offer
            if waited > 8 and not self._is_anyone_else_at_work(has_sound_neighbour):
                break
        self._health.give_benefit_of_doubt()
        return None

    def _is_anyone_else_at_work(self, counting_neighbours: bool) -> bool:
        return self._claims.has_owner_beside(self._slot.owner if counting_neighbours else f"{self._slot.node}_")

    def _check_health(self) -> None:
        verdict = self._health.verdict()
        self._neighbours.tell(self._health.is_in_doubt)
        if verdict and self._has_other_slot and not self._neighbours.all_in_doubt():
            raise SlotFault(verdict)
        if verdict and self._next_round.has_other_node(self._health.suspects):
            raise NodeFault(verdict, self._health.suspects)

    def _await_work(self) -> Offer | None:
        """Wait for a retry or a batch. That is free while a neighbour works, since the job holds the node."""
        began = time.monotonic()
        self._claims.watch_releases()
        if offer := self._claim_released():  # `_claim` may not have looked
            return offer
        while True:
            expects_batch = self._next_round.may_get_more and not self._next_round.is_closed()
            pause = idle_pause(time.monotonic() - began, expects_batch)
            is_idle = self._neighbours.busy.let_go(pause) if self._has_other_slot or expects_batch else True
            self._idle_since = (self._idle_since or time.monotonic()) if is_idle else None
            idle_for = time.monotonic() - self._idle_since if self._idle_since else 0
            self._neighbours.busy.hold()
            if offer := self._claim_released(idle_for > LAST_RESORT_WAIT) or self._claim_fresh():
                self._has_whole_job = self._has_whole_job and not expects_batch
                return offer
            self._check_health()
            if not is_idle:
                continue
            is_patient = expects_batch and idle_for < self._steering_wait
            offers = self._claims.last_seen_released()
            if not is_patient and not any(self._may_take(offer, last_resort=True) for offer in offers):
                return None
            self._neighbours.busy.let_go()
            signals.sleep(pause if is_patient else 0.25)

    def _attempt(self, offer: Offer, runner: Runner) -> None:
        task = self._tasks[offer.task]
        groups, points = self._run.contents(task)
        history = self._run.begin(task)
        left = [group for group in groups if not history.is_finished(group)]
        onward = self._onward(offer, left, history)
        if offer.turn == 1 and not self._may_take(onward, last_resort=False):
            self._claims.release(onward)  # it failed here in an earlier round
            return
        try:
            left = left and self._measure(task, offer.turn, groups, points, history, runner)
        except (NodeFault, OSError):
            self._claims.release(onward._replace(avoid={*onward.avoid, self._slot.node}, firmly=True, slot=""))
            raise
        if left:
            self._claims.release(self._onward(offer, left, history)._replace(firmly=True))
        else:
            self._finished.add(task.name)

    def _onward(self, offer: Offer, groups: list[Group], history: TaskRecords) -> Offer:
        """The task's next turn. It keeps off the places where these groups have failed, if there are others."""
        failures = [trial for group in groups for trial in history.failures(group)]
        nodes = {node for trial in failures for node in trial.suspects}
        avoid = nodes if nodes and self._next_round.has_other_node(nodes) else set()
        slot = max(failures, key=lambda trial: trial.attempt).slot if failures and self._has_other_slot else ""
        return Offer(offer.task, offer.turn + 1, avoid, slot=slot)

    def _measure(
        self, task: Task, turn: int, groups: list[Group], points: dict[str, Point], history: TaskRecords, runner: Runner
    ) -> list[Group]:
        """Measure the unfinished ones among the task's groups. Returns those that are due another try."""
        name, sealer = attempt_name(self._slot.round, turn, self._slot.owner), Sealer(task.version, groups)
        # A command that crashes its node must come to leave a record of its start, or it would be tried for ever.
        is_first_try = self._slot.round == self._order.first and turn == 1
        with contextlib.closing(Journal(self._run.results(task), name, sealer, is_first_try)) as journal:
            attempt = TaskAttempt(runner, self._slot, self._neighbours, journal, points)
            for group in filterfalse(history.is_finished, groups):
                records = attempt.run(group, history, self._order.first, self._has_whole_job)
                self._has_whole_job = False
                self._health.observe(task, group, records)
                self._neighbours.tell(self._health.is_in_doubt)
                history.add(name, records)
        return list(filterfalse(history.is_finished, groups))
