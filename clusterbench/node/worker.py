"""One slot of a worker: claim a task, attempt it, and go on until none is left."""

from __future__ import annotations

import contextlib
from collections import deque

from . import signals
from .attempt import Attempt
from .bench import Bench
from .claims import Claims, Offer
from .faults import NodeFault, Stopped
from .health import Health
from .history import History, attempt_name
from .journal import Journal
from .plan import Group, JobName, Point, Task
from .rounds import Order
from .slot import Slot
from .storage import RunDirectory
from .succession import Succession

LAST_RESORT_WAIT = 2  # seconds for another node to take what failed here in an earlier round
SECOND_OPINION_WAIT = 30


class Worker:
    def __init__(self, run: RunDirectory, name: JobName, order: Order, slot: Slot) -> None:
        self._run, self._order, self._slot = run, order, slot
        self._pool = run.plan.pools[name.pool]
        tasks = [task for task in run.plan.tasks if task.pool == name.pool]
        self._finished = set(order.finished)
        self._tasks = {task.name: task for task in tasks if task.slot in (None, slot.number)}
        self._fresh = deque(Offer(name) for name in self._tasks if name not in self._finished)
        self._claims = Claims(run.root / f"Rounds/{name.pool}/{name.round:04d}", slot.owner)
        self._succession = Succession(run, name, order, tasks, slot)
        self._health = Health(run, slot.node)
        self._has_measured = False

    def work(self) -> None:
        succession, node = self._succession, self._slot.node
        try:
            succession.begin()
            if succession.notes().get(self._slot.round, f"fault.{node}"):
                return
            with contextlib.closing(Bench(self._run, self._slot, self._pool)) as bench:
                while offer := self._claim():
                    self._attempt(offer, bench)
            self._claims.owners()
            if declined := self._claims.released():
                succession.keep_next_off("avoid")
            succession.end(self._finished, nothing_to_claim=not declined)
        except Stopped:
            if self._slot.is_out_of_time:
                with signals.postponed():
                    succession.ensure_next()
        except (NodeFault, OSError) as fault:
            signals.sleep(0.3)  # the end of the job may be the cause
            with contextlib.suppress(OSError):
                succession.keep_next_off("fault", str(fault))
            raise
        finally:
            self._claims.leave()

    def _claim(self) -> Offer | None:
        """Retries come first: they also tell a node whose commands all fail whether that is its own fault."""
        signals.check()
        if offer := self._claim_released() or self._await_second_opinion():
            return offer
        while self._fresh:
            if self._claims.take(offer := self._fresh.popleft()):
                return offer
        if any(not offer.firmly for offer in self._claims.released()):
            signals.sleep(LAST_RESORT_WAIT)
        return self._claim_released(last_resort=True)

    def _claim_released(self, last_resort: bool = False) -> Offer | None:
        for offer in self._claims.released():
            is_welcome = self._slot.node not in offer.avoid or (last_resort and not offer.firmly)
            if offer.task in self._tasks and is_welcome and self._claims.take(offer):
                return offer
        return None

    def _await_second_opinion(self) -> Offer | None:
        """While its failures are being retried elsewhere, a node in doubt takes only other nodes' retries."""
        node = self._slot.node
        for waited, _ in enumerate(signals.ticks(SECOND_OPINION_WAIT, 0.25)):
            if (verdict := self._health.verdict()) and self._succession.has_other_node([node]):
                raise NodeFault(verdict)
            if not (self._health.is_in_doubt and self._fresh and self._succession.has_other_node([node])):
                return None
            if offer := self._claim_released():
                return offer
            if waited > 8 and all(owner.startswith(f"{node}_") for owner in self._claims.owners()):
                break  # nobody else is at work
        self._health.give_benefit_of_doubt()
        return None

    def _attempt(self, offer: Offer, bench: Bench) -> None:
        task = self._tasks[offer.task]
        groups, points = self._run.contents(task)
        history = self._run.history(task)
        left = [group for group in groups if not history.is_finished(group)]
        avoid = {trial.node for group in left for trial in history.failures(group)}
        onward = Offer(task.name, offer.turn + 1, avoid)
        if offer.turn == 1 and self._slot.node in avoid and self._succession.has_other_node(avoid):
            self._claims.release(onward)
            return
        try:
            left = left and self._measure(task, offer.turn, left, points, history, bench)
        except (NodeFault, OSError):
            self._claims.release(onward._replace(avoid={*avoid, self._slot.node}, firmly=True))
            raise
        if not left:
            self._finished.add(task.name)
            return
        avoid.add(self._slot.node)
        self._claims.release(
            onward._replace(avoid=avoid if self._succession.has_other_node(avoid) else (), firmly=True)
        )

    def _measure(
        self, task: Task, turn: int, groups: list[Group], points: dict[str, Point], history: History, bench: Bench
    ) -> list[Group]:
        """Returns the groups that are due another try."""
        due = []
        name = attempt_name(self._slot.round, turn, self._slot.owner)
        with contextlib.closing(Journal(self._run.results(task), name)) as journal:
            attempt = Attempt(bench, self._slot, journal, points)
            for group in groups:
                records = attempt.run(group, history, self._order.first, had_whole_job=not self._has_measured)
                self._has_measured = True
                self._health.observe(task, group, records)
                history.add(name, records)
                if not history.is_finished(group):
                    due.append(group)
        return due
