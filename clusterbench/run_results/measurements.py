"""From the records and logs in a run directory to one row for each planned measurement."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from clusterbench.hosts import operations
from clusterbench.node.format.built_ins import BUILT_IN_METRICS, USAGE
from clusterbench.node.format.plan import MANIFEST, Group, Task
from clusterbench.node.format.records import Record, TaskRecords
from clusterbench.node.format.storage import SharedRun
from clusterbench.run_results.hardware import Hardware
from clusterbench.run_results.metrics.common_units import to_common_units
from clusterbench.run_results.metrics.rules import Rules
from clusterbench.run_results.model import Attempt, Labels, Measurement, Node, Reuse, RunResults, Value, brief, label
from clusterbench.run_results.program_versions import ProgramVersions
from clusterbench.run_results.saved_output import SavedOutput
from clusterbench.rundir.index import IndexedPoint, IndexedTask
from clusterbench.rundir.ledger import SPENT, Ledger
from clusterbench.rundir.needs import unmet_need
from clusterbench.rundir.node_hours import NodeHours
from clusterbench.rundir.tracker import Tracker

WARNINGS = {  # by the field of a record that calls for it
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
        self._directory, self._notes = tracker.directory, tracker.directory.notes(tracker.plan)
        self._is_live = not tracker.is_finished and any(job.is_active for job in tracker.jobs)
        self._hardware, self._warnings = Hardware(), dict.fromkeys(self._index.warnings)
        self._obstacles = {pool: unmet.reason for pool in self._plan.pools if (unmet := unmet_need(tracker, pool))}
        self._ledger = ledger = Ledger(tracker)
        if not tracker.is_finished and ledger.is_spent():
            self._obstacles = dict.fromkeys(self._plan.pools, SPENT)
            self._warnings[ledger.advice()] = None
        self._rules: list[Rules] = []
        self._points: dict[str, IndexedPoint] = {}
        self._parameters: dict[str, dict[str, str]] = {}  # by point, so that its repeats share them
        self._node_hours = NodeHours()
        self._versions = ProgramVersions[str](tracker.directory)
        self._reused: dict[str, tuple[float, Labels]] = {}  # by measurement: when it began, and under which labels
        self.output = SavedOutput(Path())  # of the latest `read`

    def read(self, root: Path, tasks: Sequence[Task]) -> list[Measurement]:
        """These tasks' measurements, each by itself. `complete` adds what depends on the others."""
        self.output, run = SavedOutput(root), SharedRun(root, replace(self._plan, tasks=[]))
        self._rules += [Rules(rules, self._warnings) for rules in self._index.output_rules[len(self._rules) :]]
        for point in self._index.points[len(self._points) :]:
            self._points[point.id] = point
        return [measurement for task in tasks for measurement in self._task(task, run.records(task))]

    def nodes(self) -> dict[str, Node]:
        """What is known of them from the tasks that have been read."""
        return self._hardware.nodes()

    def complete(self, measurements: list[Measurement]) -> None:
        """In place: give each metric one unit, work out the formulas, and fail a table that lacks rows."""
        readings = {self._points[point_of(row)].rules for row in measurements if row.values}
        used = [self._rules[position] for position in readings]
        to_common_units(measurements, [reader for rules in used for reader in rules.readers], self._warnings)
        for position, row in enumerate(measurements) if any(rules.has_formulas for rules in used) else ():
            if row.values and (rules := self._rules[self._points[point_of(row)].rules]).has_formulas:
                measurements[position] = rules.with_formulas(row)
        if any(rules.may_vary for rules in used):
            _mark_missing_rows(measurements)

    def results(self, root: Path, tasks: Sequence[Task]) -> RunResults:
        plan = self._plan
        measurements = self.read(root, tasks)
        if plan.is_pinned:
            measurements.sort(key=lambda row: (row.node, row.slot or 0))
        measurements.sort(key=attrgetter("repeat"))
        positions = {key: position for position, key in enumerate(self._points)}
        measurements.sort(key=lambda row: positions[point_of(row)])
        self._drop_outdated(measurements)
        self.complete(measurements)
        provenance = {"version": plan.clusterbench, "seed": plan.seed, "backend": plan.backend, "config": plan.config}
        provenance["images"] = {digest: image.source for digest, image in plan.images.items()}
        provenance["sources"] = plan.sources
        return RunResults(
            plan.name,
            self._index.benchmarks,
            measurements,
            nodes=self.nodes(),
            partial=self._is_live,
            is_open=bool(self._index.open_pools),
            faults={node: why for notes in self._notes.values() for node, why in notes.faults().items()},
            slot_faults={slot: why for notes in self._notes.values() for slot, why in notes.retired_slots().items()},
            warnings=[*self._warnings, *self._hardware.changes()],
            plain_metrics=list({name: None for rules in self._rules for name in rules.plain_metrics}),
            node_hours=max(self._node_hours.total(), self._ledger.billed),
            has_printed_units=True,
            references=self._index.references,
            labels=plan.labels,
            reused=self._reuse(),
            deployed=None if any(each.counted for each in measurements) else self._deployed(),
            provenance=provenance,
        )

    def _deployed(self) -> float:
        return self._directory.host.call(operations.modified, self._directory.path(MANIFEST))

    def _drop_outdated(self, measurements: list[Measurement]) -> None:
        outdated = dict(self._versions.outdated())
        for position, row in enumerate(measurements) if outdated else ():
            if row.id in outdated:
                reason = f"{outdated[row.id]} changed during the run; `clusterbench run` measures this again"
                measurements[position] = replace(row, status="missing", reason=reason, values=(), counted=None)
                self._reused.pop(row.id, None)

    def _reuse(self) -> list[Reuse]:
        starts = defaultdict(list)
        for started, labels in self._reused.values():
            starts[labels].append(started)
        groups = [Reuse(len(own), min(own), max(own), dict(labels)) for labels, own in starts.items()]
        return sorted(groups, key=attrgetter("first"))

    def _task(self, task: Task, history: TaskRecords) -> Iterator[Measurement]:
        assignment = self._index.tasks[task.name]
        with closing(self.output):
            for group in assignment.groups:
                for key in group.points:
                    yield self._measurement(task, assignment, group, key, history)

    def _measurement(
        self, task: Task, assignment: IndexedTask, group: Group, key: str, history: TaskRecords
    ) -> Measurement:
        point, group_key, pin = self._points[key], group.key, assignment.pin
        benchmark, rules = self._index.benchmarks[point.benchmark], self._rules[point.rules]
        if (parameters := self._parameters.get(key)) is None:
            parameters = self._parameters[key] = self._index.parameters_of(point)
        counted_trial = None if self._is_live and not history.is_finished(group) else history.counted(group)
        attempts: list[Attempt] = []
        counted = last_failure = None
        set_aside = history.set_aside.get(group_key, ())
        for trial in (*set_aside, *history.trials.get(group_key, ())):
            if record := trial.records.get(key):
                attempts.append(attempt := self._attempt(task, trial.attempt, record, trial in set_aside))
                self._hardware.add(record, is_counted=trial is counted_trial)
                self._node_hours.add(record, trial.round)
                counted = attempt if trial is counted_trial else counted
                last_failure = last_failure if attempt.status == "ok" else attempt
        values: list[Value] = []
        if not (counted and counted_trial):
            status, reason = "missing", self._why_missing(task, attempts)
        elif counted.status == "ok":
            texts = self.output.texts(counted, counted_trial.records[key])
            status, reason, values = rules.judge(counted, texts, parameters, bool(point.image))
        elif rules.is_expected(self.output.texts(counted, counted_trial.records[key])):
            status, reason = "invalid", f"expected, by `invalid`: {counted.reason}"
        else:
            status, reason = counted.status, counted.reason
        to_show = counted if counted and status != "ok" else last_failure
        name, pair = f"{key}.{group.repeat}{pin}", assignment.pair if pin else None
        earlier = self._earlier_deploys(task, counted_trial.round) if counted_trial else []
        labels = next(filter(None, earlier), {})  # one that was made without any takes the first that it is given
        if counted_trial and counted:
            self._versions.add(counted_trial.records[key], name)
            if earlier:
                self._reused[name] = counted.started, tuple(earlier[0].items())
        return Measurement(
            id=name,
            benchmark=benchmark.name,
            parameters=parameters,
            repeat=group.repeat,
            task=task.name,
            group=group_key + pin if len(group.points) > 1 else name,
            status=status,  # type: ignore[arg-type]
            reason=reason,
            node=(counted.failed_node or counted.node) if counted else "" if pair else assignment.node,
            slot=counted.slot if counted else assignment.slot,
            values=tuple(values),
            attempts=tuple(attempts),
            counted=counted,
            log_tail=self.output.tail(to_show) if to_show and self._with_tails else "",
            image=point.image,
            derived=dict(zip(benchmark.derived, point.derived, strict=True)) if point.derived else None,
            ranks=point.ranks,
            cores=point.cores,
            purpose=self._index.purposes.get(group_key + pin, ""),
            pair=pair,
            earlier_labels=labels if labels and labels != self._plan.labels else None,
        )

    def _earlier_deploys(self, task: Task, round_number: int) -> list[dict[str, str]]:
        """The labels of each that has had this round of the task, starting with the one that made it."""
        deploys = self._index.earlier_labels.get(task.name, ())
        return [labels for last_round, labels in deploys if round_number <= last_round]

    def _why_missing(self, task: Task, attempts: list[Attempt]) -> str:
        if self._is_live:
            return "not finished yet"
        if obstacle := self._obstacles.get(task.pool):
            return f"{'cut short' if attempts else 'never ran'}: {obstacle}"
        if not attempts:
            notes = self._notes[task.pool]
            note = notes.get(notes.latest, "cancelled") or notes.get(notes.latest, "refused")
            return f"never ran: {note['reason']}" if note else "never ran"
        return f"cut short: {attempts[-1].reason or 'the variants that it is compared with did not finish'}"

    def _attempt(self, task: Task, name: str, record: Record, is_set_aside: bool) -> Attempt:
        folder = f"{self._plan.layout.results}/{task.name}/{name}"
        for field, warning in WARNINGS.items():
            if field in record and (field != "alone" or record["status"] == "ok"):
                self._warnings[warning] = None
        status, reason = record["status"], record.get("reason", "")
        if status == "started":
            status, reason = "interrupted", "it has not ended" if self._is_live else "its worker or node died"
        start, end = record.get("log", (0, 0))
        return Attempt(
            status=status,
            reason=reason,
            node=record["node"],
            slot=record.get("slot", 0),
            job=record.get("job", ""),
            started=record.get("started", 0.0),
            seconds=record.get("seconds"),
            exit_status=record.get("exit_status"),
            log=f"{folder}.log",
            log_span=(start, end),
            cpus=record.get("cpus", ""),
            gpus=record.get("gpus", ""),
            artifacts=f"{folder}/{record['artifacts']}" if "artifacts" in record else "",
            node_list=record.get("node_list", ""),
            failed_node=record.get("failed_node", ""),
            is_running=self._is_live and record["status"] == "started",
            usage=tuple(map(record.get, USAGE)),
            unmetered=record.get("unmetered", ""),
            is_set_aside=is_set_aside,
            service=record.get("service", ""),
        )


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
