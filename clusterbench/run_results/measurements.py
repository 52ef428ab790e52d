"""From the records and logs in a run directory to one row for each planned measurement."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from sys import intern

from clusterbench.config.keys.names import BUILT_IN_METRICS
from clusterbench.node.format.journal import as_text
from clusterbench.node.format.plan import Group, Task
from clusterbench.node.format.records import Record, TaskRecords
from clusterbench.node.format.storage import SharedRun
from clusterbench.run_results.hardware import Hardware
from clusterbench.run_results.metrics.common_units import to_common_units
from clusterbench.run_results.metrics.output import TextOf
from clusterbench.run_results.metrics.rules import Rules
from clusterbench.run_results.metrics.sources import Absent, Unreadable
from clusterbench.run_results.model import Attempt, Labels, Measurement, Node, RunResults, Value, brief, label
from clusterbench.run_results.node_hours import NodeHours
from clusterbench.rundir.index import IndexedPoint
from clusterbench.rundir.tracker import Tracker

TAIL_BYTES, TAIL_LINES = 2000, 15
WARNINGS = {  # by the field of a record that calls for it
    "dropped": "some output was over the cap, so metrics and checks saw only its head and tail",
    "left_running": "`before` left processes running, which were killed; start a server with `service`",
    "shares_cores": "some slots shared a core, and so disturbed each other; use fewer slots, or more CPUs",
    "alone": (
        "some measurements were killed beside other slots, as for want of memory, and were then made alone, which "
        "may make them faster; give the jobs more memory, or use fewer slots"
    ),
}


def point_of(measurement: Measurement) -> str:
    return measurement.id.partition(".")[0]


class MeasurementReader:
    """In its methods, `root` is a folder on this machine that holds the run's files."""

    def __init__(self, tracker: Tracker, with_tails: bool) -> None:
        """`with_tails` adds the end of each failure's output."""
        self._plan, self._index, self._with_tails = tracker.plan, tracker.index, with_tails
        self._notes = tracker.directory.notes(tracker.plan)
        self._is_live = not tracker.is_finished and any(job.is_active for job in tracker.jobs)
        self._hardware, self._warnings = Hardware(), dict.fromkeys(self._index.warnings)
        self._rules: list[Rules] = []
        self._points: dict[str, tuple[IndexedPoint, dict[str, str]]] = {}
        self._node_hours = NodeHours()
        self.found_short_log = self.found_no_file = False

    def read(self, root: Path, tasks: Sequence[Task]) -> list[Measurement]:
        """These tasks' measurements, each by itself. `complete` adds what depends on the others."""
        self._root, run = root, SharedRun(root, replace(self._plan, tasks=[]))
        self._rules += [Rules(rules, self._warnings) for rules in self._index.readings[len(self._rules) :]]
        for point in self._index.points[len(self._points) :]:
            self._points[point.id] = point, self._index.parameters_of(point)
        return [measurement for task in tasks for measurement in self._task(task, run.records(task))]

    def nodes(self) -> dict[str, Node]:
        """What is known of them from the tasks that have been read."""
        return self._hardware.nodes()

    def complete(self, measurements: list[Measurement]) -> None:
        """In place: give each metric one unit, work out the formulas, and fail a table that lacks rows."""
        readings = {self._points[point_of(row)][0].reading for row in measurements if row.values}
        readers = [reader for position in readings for reader in self._rules[position].readers]
        to_common_units(measurements, readers, self._warnings)
        for position, row in enumerate(measurements):
            if row.values and (rules := self._rules[self._points[point_of(row)][0].reading]).has_formulas:
                measurements[position] = rules.with_formulas(row)
        _mark_missing_rows(measurements)

    def results(self, root: Path) -> RunResults:
        plan = self._plan
        measurements = self.read(root, plan.tasks)
        positions = {point.id: position for position, point in enumerate(self._index.points)}
        each_node = any(pool.node for pool in plan.pools.values())
        measurements.sort(
            key=lambda row: (positions[point_of(row)], row.repeat, each_node and (row.node, row.slot or 0))
        )
        self.complete(measurements)
        provenance = {"version": plan.clusterbench, "seed": plan.seed, "backend": plan.backend, "config": plan.config}
        provenance["images"] = {digest: image.source for digest, image in plan.images.items()}
        provenance["sources"] = plan.sources
        return RunResults(
            plan.name,
            self._index.benchmarks,
            measurements,
            nodes=self.nodes(),
            each_node=each_node,
            partial=self._is_live,
            is_open=bool(self._index.open_pools),
            faults={node: why for notes in self._notes.values() for node, why in notes.faults().items()},
            slot_faults={slot: why for notes in self._notes.values() for slot, why in notes.retired_slots().items()},
            warnings=[*self._warnings, *self._hardware.changes()],
            plain_metrics=list({name: None for rules in self._rules for name in rules.plain_metrics}),
            node_hours=self._node_hours.total(),
            has_printed_units=True,
            references=self._index.references,
            labels=plan.labels,
            provenance=provenance,
        )

    def _task(self, task: Task, history: TaskRecords) -> Iterator[Measurement]:
        for group in self._index.tasks[task.name].groups:
            for key in group.points:
                yield self._measurement(task, group, key, history)

    def _measurement(self, task: Task, group: Group, key: str, history: TaskRecords) -> Measurement:
        (point, parameters), assignment = self._points[key], self._index.tasks[task.name]
        trials = [
            trial for trial in [*history.set_aside.get(group.key, ()), *history.of(group)] if key in trial.records
        ]
        attempts = {trial: self._attempt(task, trial.attempt, trial.records[key]) for trial in trials}
        for trial in attempts.keys() & history.set_aside.get(group.key, ()):
            attempts[trial] = replace(attempts[trial], is_set_aside=True)
        is_due_another_try = self._is_live and not history.is_finished(group)
        counted_trial = None if is_due_another_try else history.counted(group)
        for trial in trials:
            self._hardware.add(trial.records[key], is_counted=trial is counted_trial)
            self._node_hours.add(trial.records[key], trial.round)
        counted = attempts[counted_trial] if counted_trial else None
        values: list[Value] = []
        status, reason = "missing", self._why_missing(task, list(attempts.values()))
        if counted:
            status, reason = counted.status, counted.reason
        if counted and status == "ok":
            status, reason, values = self._rules[point.reading].judge(
                counted, self._texts(counted), parameters, bool(point.image)
            )
        elif counted and self._rules[point.reading].is_expected(self._texts(counted)):
            status, reason = "invalid", f"expected, by `invalid`: {reason}"
        failures = [attempt for attempt in attempts.values() if attempt.status != "ok"]
        to_show = counted if counted and status != "ok" else failures[-1] if failures else None
        pin, pair = assignment.pin, assignment.pair
        name = f"{key}.{group.repeat}{pin}"
        return Measurement(
            id=name,
            benchmark=self._index.benchmarks[point.benchmark].name,
            parameters=parameters,
            repeat=group.repeat,
            task=task.name,
            group=group.key + pin if len(group.points) > 1 else name,
            status=status,  # type: ignore[arg-type]
            reason=reason,
            node=(counted.failed_node or counted.node) if counted else "" if pair else assignment.node,
            slot=counted.slot if counted else assignment.slot,
            values=tuple(values),
            attempts=tuple(attempts.values()),
            counted=counted,
            log_tail=self._tail(to_show) if to_show and self._with_tails else "",
            image=point.image,
            derived=dict(zip(self._index.benchmarks[point.benchmark].derived, point.derived, strict=True)) or None,
            ranks=point.ranks,
            cores=point.cores,
            purpose=self._index.purposes.get(group.key + pin, ""),
            pair=pair,
            earlier_labels=self._earlier_labels(task, counted_trial.round) if counted_trial else None,
        )

    def _earlier_labels(self, task: Task, round_number: int) -> dict[str, str] | None:
        earlier = self._index.earlier_labels.get(task.name, ())
        return next((labels for last_round, labels in earlier if round_number <= last_round), None)

    def _why_missing(self, task: Task, attempts: list[Attempt]) -> str:
        if self._is_live:
            return "not finished yet"
        if not attempts:
            notes = self._notes[task.pool]
            obstacle = notes.get(notes.latest, "cancelled") or notes.get(notes.latest, "refused")
            return f"never ran: {obstacle['reason']}" if obstacle else "never ran"
        return f"cut short: {attempts[-1].reason or 'the variants that it is compared with did not finish'}"

    def _attempt(self, task: Task, name: str, record: Record) -> Attempt:
        node, folder = intern(record["node"]), f"{self._plan.layout.results}/{task.name}/{name}"
        for field in WARNINGS.keys() & record.keys():
            if field != "alone" or record["status"] == "ok":
                self._warnings[WARNINGS[field]] = None
        status, reason = record["status"], record.get("reason", "")
        if status == "started":
            status, reason = "interrupted", "it has not ended" if self._is_live else "its worker or node died"
        start, end = record.get("log", (0, 0))
        return Attempt(
            status=intern(status),  # type: ignore[arg-type]
            reason=intern(reason),
            node=node,
            slot=record.get("slot", 0),
            job=intern(record.get("job", "")),
            started=record.get("started", 0.0),
            seconds=record.get("seconds"),
            exit_status=record.get("exit_status"),
            log=intern(f"{folder}.log"),
            log_span=(start, end),
            cpus=intern(record.get("cpus", "")),
            gpus=intern(record.get("gpus", "")),
            artifacts=f"{folder}/{record['artifacts']}" if "artifacts" in record else "",
            node_list=intern(record.get("node_list", "")),
            failed_node=record.get("failed_node", ""),
            is_running=self._is_live and record["status"] == "started",
            cpu_seconds=record.get("cpu_seconds"),
            peak_memory=record.get("peak_memory"),
        )

    def _texts(self, attempt: Attempt) -> TextOf:
        texts: dict[str | None, str] = {}

        def text_of(file: str | None) -> str:
            if file not in texts:
                texts[file] = "\n".join(map(as_text, self._kept(attempt, file) if file else [self._output(attempt)]))
            return texts[file]

        return text_of

    def _output(self, attempt: Attempt) -> bytes:
        start, end = attempt.log_span
        if len(data := read_span(self._root, attempt.log, start, end)) < end - start:
            self.found_short_log = True
            raise Unreadable("its saved output is cut short or not visible yet; try again, or use `run --retry-failed`")
        return data

    def _kept(self, attempt: Attempt, file: str) -> list[bytes]:
        """The file of that name; failing that, all that match it as a pattern, in the order of their names."""
        folder = self._root / attempt.artifacts
        names = (
            [file]
            if (folder / file).is_file()
            else glob.glob(file, root_dir=folder, recursive=True)
            if attempt.artifacts
            else []
        )
        paths = [folder / name for name in sorted(names) if attempt.artifacts and (folder / name).is_file()]
        if not paths:
            self.found_no_file = True
            raise Absent(f"there is no {file}: the command did not write it, or it ran before the config named it")
        return [path.read_bytes() for path in paths]

    def _tail(self, attempt: Attempt) -> str:
        start, end = attempt.log_span
        text = as_text(read_span(self._root, attempt.log, max(start, end - TAIL_BYTES), end))
        if end - start > TAIL_BYTES:
            text = re.sub(r"\A\S+\s", "", text)  # half a word could be half a secret, which no mask would find
        return intern("\n".join(text.rstrip().splitlines()[-TAIL_LINES:]))


def read_span(root: Path, log: str, start: int, end: int) -> bytes:
    try:
        with open(os.path.join(root, log), "rb", buffering=0) as file:
            return os.pread(file.fileno(), end - start, start)
    except FileNotFoundError:
        return b""


def _mark_missing_rows(measurements: list[Measurement]) -> None:
    """A table that stops early in one repeat would otherwise look complete."""
    rows: dict[str, dict[tuple[str, Labels], None]] = defaultdict(dict)
    for measurement in measurements:
        for value in measurement.values:
            if value.metric.name not in BUILT_IN_METRICS:
                rows[point_of(measurement)][value.metric.name, value.row] = None
    for position, measurement in enumerate(measurements):
        if measurement.status == "ok" and (expected := rows.get(point_of(measurement))):
            own = {(value.metric.name, value.row) for value in measurement.values}
            if lacking := [f"{label(*row)} is missing" for row in expected if row not in own]:
                reason = f"{brief(lacking)}, though other repeats have it"
                measurements[position] = replace(measurement, status="no_metric", reason=reason)
