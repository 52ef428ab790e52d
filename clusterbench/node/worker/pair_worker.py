"""The worker of `each_pair`. Its job holds many nodes, and it measures disjoint pairs of them side by side."""

from __future__ import annotations

import contextlib
import os
import signal
import time
import traceback
from collections import Counter
from itertools import islice

from ..faults import NodeFault, Stopped
from ..format.journal import Journal
from ..format.plan import JobName, Task
from ..format.records import attempt_name
from ..format.rounds import RoundOrder
from ..format.seal import Sealer
from ..format.storage import SharedRun
from ..measure import mpi
from ..measure.runner import Runner
from ..slot import Slot
from ..system import processes, signals
from ..system.shell import Command
from . import roll_call
from .attempt import TaskAttempt
from .neighbours import Neighbours
from .next_round import NextRound
from .pair_queue import PairQueue
from .worker import STEERING_WAIT, idle_pause

CANNOT_MEASURE = 3  # the exit status of a pair's process when no other pair would fare better


class PairWorker:
    """Each pair has a process of its own, with the usual attempt and records. There are no claims, since a round is
    one job."""

    def __init__(self, run: SharedRun, name: JobName, order: RoundOrder, slot: Slot) -> None:
        self._run, self._order, self._slot = run, order, slot
        self._pool, self._next_round = run.plan.pools[name.pool], NextRound(run, name, order, slot)
        self._queue, self._tasks_seen, self._finished = PairQueue(slot.nodes), 0, set(order.finished)
        self._running: dict[int, Task] = {}  # by process
        self._turns: Counter[str] = Counter()  # by task
        self._launches_left = slot.batch.most_launches()
        self._has_whole_job = True
        self._hardware = roll_call.hardware_of(slot)
        self._rank_order = {node: place for place, node in enumerate(self._hardware)}

    def work(self) -> None:
        self._next_round.begin()
        try:
            while self._find_new_tasks() or self._await_batch():
                self._measure_queue()
                self._has_whole_job = False
                if self._launches_left <= 0:
                    return  # the next round goes on
        finally:
            for child in self._running:
                os.kill(child, signal.SIGTERM)
            for child in self._running:
                os.waitpid(child, 0)

    def _find_new_tasks(self) -> bool:
        self._run.read_batches()
        new = list(islice(self._run.tasks.values(), self._tasks_seen, None))
        self._tasks_seen += len(new)
        own = [task for task in new if task.pool == self._pool.name and task.name not in self._finished]
        for task in own:
            self._queue.add(task)
        return bool(own)

    def _await_batch(self) -> bool:
        began = time.monotonic()
        while self._next_round.may_get_more and not self._next_round.is_closed():
            if (waited := time.monotonic() - began) > STEERING_WAIT + self._run.plan.fs_delay:
                break
            signals.sleep(idle_pause(waited, expects_batch=True))
            if self._find_new_tasks():
                return True
        return False

    def _measure_queue(self) -> None:
        while True:
            while self._launches_left > 0 and (task := self._queue.take()):
                self._start(task)
            if not self._running:
                return
            signals.wait([], idle_pause(0, expects_batch=False))
            self._has_whole_job = False
            for child in list(self._running):
                ended, status = os.waitpid(child, os.WNOHANG)
                if ended:
                    self._follow_up(self._running.pop(child), os.waitstatus_to_exitcode(status))
            self._find_new_tasks()

    def _start(self, task: Task) -> None:
        if self._run.is_finished(task, self._run.records(task)):
            self._queue.release(task)
            return
        groups, points = self._run.contents(task)
        launches = sum(len(group.points) for group in groups) + sum(point.warmup for point in points.values())
        self._launches_left -= launches + len(task.nodes)  # the latter for a roll call
        self._turns[task.name] += 1
        for point in points.values():  # what this asks of the batch system is cached, and so asked once for all pairs
            mpi.launcher(point.mpi, self._slot.batch, Command([], self._run.root, {}, None), bool(point.image), True)
        if child := os.fork():
            self._running[child] = task
        else:
            os._exit(self._run_as_child(task))

    def _follow_up(self, task: Task, status: int) -> None:
        if status == CANNOT_MEASURE:
            raise NodeFault(self._next_round.notes().faults().get(self._slot.node, "a pair could not be started"))
        self._queue.release(task)
        if self._run.is_finished(task, self._run.records(task)):
            return
        for node in set(task.nodes).intersection(self._next_round.notes().about_nodes("avoid", self._slot.round)):
            self._queue.lose(node)
        self._queue.add(task)

    def _run_as_child(self, task: Task) -> int:
        """Returns the exit status."""
        try:
            signals.install()
            processes.adopt_orphans()
            processes.stop_when_orphaned()
            self._attempt(task)
        except Stopped:
            pass
        except NodeFault as fault:
            if not fault.nodes:
                self._next_round.note(f"fault.{self._slot.node}", reason=str(fault), nodes=self._slot.node)
                return CANNOT_MEASURE
            for node in fault.nodes:
                self._next_round.note(f"avoid.{node}", reason=str(fault), nodes=node)
        except OSError as error:
            print(f"clusterbench: {error}", flush=True)
            return CANNOT_MEASURE
        except BaseException:  # nothing may unwind into the parent's code
            traceback.print_exc()
            return CANNOT_MEASURE
        return 0

    def _attempt(self, task: Task) -> None:
        is_known = self._rank_order.keys() >= set(task.nodes)
        nodes = sorted(task.nodes, key=self._rank_order.__getitem__) if is_known else task.nodes
        slot, history = self._slot.on(nodes), self._run.begin(task)
        groups, points = self._run.contents(task)
        points = {key: point.between(nodes) for key, point in points.items()}
        name = attempt_name(slot.round, self._turns[task.name], slot.owner)
        with contextlib.closing(Runner(self._run, slot, self._pool, self._order.first)) as runner:
            runner.provenance = roll_call.provenance(runner.provenance, slot.nodes, self._hardware)
            with contextlib.closing(Journal(self._run.results(task), name, Sealer(task.version, groups))) as journal:
                attempt = TaskAttempt(runner, slot, Neighbours(slot), journal, points)
                for group in (group for group in groups if not history.is_finished(group)):
                    attempt.run(group, history, self._order.first, self._has_whole_job)
                    self._has_whole_job = False
