"""The steering loop: read what has been measured, ask the strategies what to measure next, and publish that."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from clusterbench.node.format.batches import batch_file
from clusterbench.node.format.plan import Pool, Task
from clusterbench.questions.question import GroupRequest, SteeringStart, Strategy
from clusterbench.questions.registry import question_of
from clusterbench.run_results.load import mirror
from clusterbench.run_results.measurements import MeasurementReader, point_of
from clusterbench.run_results.model import Measurement
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.batching import make_batch
from clusterbench.workloads.recipe import StoredBenchmark


class SubjectState(NamedTuple):
    planned: int
    pending: int
    free_slots: int
    absent: frozenset[str]


@dataclass(eq=False)
class Subject:
    """What one strategy steers."""

    strategy: Strategy
    source: StoredBenchmark
    planned: dict[str, Measurement] = field(default_factory=dict)  # by id
    pending: int = 0
    last_idle_state: SubjectState | None = None  # in which its strategy last requested nothing

    @property
    def is_done(self) -> bool:
        idle = self.last_idle_state
        return idle is not None and idle.planned == len(self.planned) and not (idle.pending or self.pending)


class Steerer:
    """All that it knows comes from the run directory, so it may be killed at any moment, and two do no harm."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._index = tracker, tracker.index
        self._reader = MeasurementReader(tracker, with_tails=False)
        self._subjects = dict(_subjects(tracker, self._reader))
        self._questions = list(map(question_of, self._index.benchmarks))
        self._points: dict[str, tuple[Subject | None, str, dict[str, str]]] = {}  # by id: also benchmark and parameters
        self._tasks_seen = 0
        self._unread: dict[str, Task] = {}
        self._late_since: dict[str, float] = {}  # of tasks whose records are here, but not all of their files
        self._delay = tracker.directory.delay(tracker.plan)

    @property
    def awaits_files(self) -> bool:
        return bool(self._late_since)

    def step(self, absent: frozenset[str] = frozenset()) -> None:
        """Publish the next batch, if one is due. Work that needs an `absent` node is not waited for."""
        while True:
            self._note_new_tasks()
            self._read_finished_tasks()
            requests = self._ask(absent)
            unfinished = {subject.source for subject in self._subjects.values() if not subject.is_done}
            open_pools = sorted({pool.name for source in unfinished for pool in self._steered_pools(source)})
            if not requests and open_pools == self._index.open_pools:
                return
            number = self._index.batches + 1
            batch = make_batch(self._tracker.plan, self._index, requests, open_pools)
            is_mine = self._tracker.directory.create(batch_file(number), **vars(batch))
            self._tracker.add_batches(at_least=number)
            # After another steerer's batch, ask again at once, unless its file has yet to show up here.
            if is_mine or self._index.batches < number or self._tracker.may_be_replaced:
                return

    def has_requests(self) -> bool:
        """Whether `step` would plan more. It publishes nothing."""
        self._note_new_tasks()
        self._read_finished_tasks()
        return bool(self._ask(frozenset()))

    def _steered_pools(self, source: StoredBenchmark) -> list[Pool]:
        """Those whose workers wait for its batches."""
        pools = self._tracker.plan.pools
        return [pools[name] for name in source.recipe.pools.values() if name in pools and pools[name].is_steered]

    def _note_new_tasks(self) -> None:
        index, tasks = self._index, self._tracker.plan.tasks
        for point in index.points[len(self._points) :]:
            benchmark, parameters = index.benchmarks[point.benchmark], index.parameters_of(point)
            subject = self._subjects.get((benchmark.name, self._questions[point.benchmark].subject_of(parameters)))
            self._points[point.id] = subject, benchmark.name, parameters
        for task in tasks[self._tasks_seen :]:
            assignment = index.tasks[task.name]
            for group in assignment.groups:
                for key in group.points:
                    subject, name, parameters = self._points[key]
                    if subject:
                        pending = Measurement(
                            f"{key}.{group.repeat}{assignment.pin}",
                            name,
                            parameters,
                            group.repeat,
                            task.name,
                            group.key,
                            "missing",
                            node="" if assignment.pair else assignment.node,
                            slot=assignment.slot,
                            purpose=index.purposes.get(group.key + assignment.pin, ""),
                            pair=assignment.pair,
                        )
                        subject.planned[pending.id], self._unread[task.name] = pending, task
                        subject.pending += 1
        self._tasks_seen = len(tasks)

    def _read_finished_tasks(self) -> None:
        if not (finished := [task for name, task in self._unread.items() if not self._tracker.tallies[name].left]):
            return
        with mirror(self._tracker, finished, with_logs=any(self._index.output_rules)) as root:
            for task in finished:
                rows = self._reader.read(root, [task])
                if self._is_late(task, rows):
                    continue
                del self._unread[task.name]
                self._late_since.pop(task.name, None)
                for row in rows:
                    if subject := self._points[point_of(row)][0]:
                        subject.planned[row.id] = row
                        subject.pending -= 1

    def _is_late(self, task: Task, rows: list[Measurement]) -> bool:
        """A log or a kept file may show up after its record. Until it has had time to, its absence is no failure."""
        if any(row.status == "missing" for row in rows):
            return True
        lacks_file = self._reader.output.found_short_log or self._reader.output.found_no_file
        if not (lacks_file and any(row.has_failed for row in rows)):
            return False
        return time.monotonic() < self._late_since.setdefault(task.name, time.monotonic()) + self._delay

    def _ask(self, absent: frozenset[str]) -> list[tuple[StoredBenchmark, GroupRequest]]:
        subjects = [subject for subject in self._subjects.values() if not subject.is_done]
        free_slots, requests = self._free_slots(subjects), []
        for subject in subjects:
            state = SubjectState(len(subject.planned), subject.pending, free_slots[subject], absent)
            if state != subject.last_idle_state:
                rows = list(subject.planned.values())
                self._reader.complete(rows)
                with subject.source.explaining_errors():
                    own = subject.strategy.next(rows, free_slots[subject], absent)
                subject.last_idle_state = None if own else state
                requests += [(subject.source, request) for request in own]
        return requests

    def _free_slots(self, subjects: list[Subject]) -> dict[Subject, int]:
        """Each subject may fill the slots. Together they get twice as many, so that a slot seldom waits for a batch."""
        tallies = self._tracker.tallies
        under_way = Counter(
            self._points[group.points[0]][0]
            for name in self._unread
            if tallies[name].left and not tallies[name].awaits_retry
            for group in self._index.tasks[name].groups
        )
        shares = {}
        for source, count in Counter(subject.source for subject in subjects).items():
            slots = max((pool.workers * pool.slots for pool in self._steered_pools(source)), default=0)
            shares[source] = min(slots, -(-2 * slots // count))
        return {subject: max(0, shares[subject.source] - under_way[subject]) for subject in subjects}


def _subjects(tracker: Tracker, reader: MeasurementReader) -> Iterator[tuple[tuple[str, tuple[str, ...]], Subject]]:
    """Each by its benchmark, and the values that name it."""
    plan, index = tracker.plan, tracker.index
    for position, benchmark in enumerate(index.benchmarks):
        if benchmark.name in index.recipes:
            source = StoredBenchmark(tracker.directory, plan, index, position)
            points = [index.parameters_of(point) for point in index.points if point.benchmark == position]
            fleets = sum(each.question == benchmark.question for each in index.benchmarks)
            start = SteeringStart(source.sweep, points, plan.seed, reader.nodes, fleets)
            for values, strategy in question_of(benchmark).strategies(start):
                yield (benchmark.name, values), Subject(strategy, source)
