"""The one place where a run directory becomes results. Everything that asks what passed goes through here."""

import glob
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from clusterbench.node.format.plan import Layout, Task
from clusterbench.node.format.records import RECORDS
from clusterbench.run_results.measurements import MeasurementReader
from clusterbench.run_results.model import RunResults
from clusterbench.run_results.profiles import current_profiles
from clusterbench.run_results.program_versions import ProgramVersions
from clusterbench.run_results.saved_output import EXTRACTS
from clusterbench.run_results.secrets import without_secrets
from clusterbench.rundir.index import Index
from clusterbench.rundir.tracker import Tracker


class Outputs:
    """What a workload's tasks leave besides their records and logs. A plain command leaves nothing."""

    files: tuple[str, ...] = ()  # patterns, within a task's results folder

    def check(self, results: RunResults, root: Path, layout: Layout, index: Index) -> RunResults:
        """The results, with each measurement failed whose files are missing or damaged."""
        return results

    def merge(
        self, results: RunResults, root: Path, layout: Layout, index: Index
    ) -> tuple[RunResults, dict[str, bytes]]:
        """As `check`, and also merges the files into those for the final folder, which it returns by name."""
        return results, {}


def load_statuses(tracker: Tracker, outputs: Outputs, tasks: Sequence[Task] | None = None) -> RunResults:
    """Every measurement with its status, or those of some tasks. It reads a log or file only if a rule needs it."""
    tasks = tracker.plan.tasks if tasks is None else tasks
    with mirror(tracker, tasks, any(tracker.index.output_rules), outputs.files) as root:
        results = MeasurementReader(tracker, with_tails=False).results(root, tasks)
        return outputs.check(results, root, tracker.plan.layout, tracker.index)


def records_say_all(tracker: Tracker, outputs: Outputs) -> bool:
    """Whether a measurement that has exited with 0 has passed, as no metric, check or file can fail it."""
    return not (any(tracker.index.output_rules) or outputs.files or ProgramVersions(tracker.directory).may_differ)


def load_whole(
    tracker: Tracker,
    outputs: Outputs,
    merging: dict[str, Any] | None = None,
    patience: float = 0,
    hide_secrets: bool = True,
) -> tuple[RunResults, dict[str, bytes]]:
    """All that a report needs. With `patience`, wait that long for logs that lag behind their records."""
    deadline, index = time.monotonic() + patience, tracker.index
    while True:
        with mirror(tracker, tracker.plan.tasks, True, outputs.files) as root:
            reader = MeasurementReader(tracker, with_tails=True)
            results = reader.results(root, tracker.plan.tasks)
            if not reader.output.found_short_log or time.monotonic() >= deadline:
                results = replace(results, profiles=current_profiles(tracker.directory, index.points))
                results = _for_report(results) if hide_secrets else results
                index = replace(index, merging=index.merging | (merging or {}))
                return outputs.merge(results, root, tracker.plan.layout, index)
        time.sleep(2)


def _for_report(results: RunResults) -> RunResults:
    """Hiding a secret changes the measurements' ids, and their folders' names with them."""
    shown = without_secrets(results)
    keeping = {each.name for each in results.benchmarks if results.keys_of(each.name).get("artifacts")}
    artifacts = {
        public.id: own.counted.artifacts
        for own, public in zip(results.measurements, shown.measurements, strict=True)
        if own.benchmark in keeping and own.counted and own.counted.artifacts
    }
    return replace(shown, artifacts=artifacts)


def mirror(
    tracker: Tracker, tasks: Sequence[Task], with_logs: bool, files: Sequence[str] = ()
) -> AbstractContextManager[Path]:
    """A folder on this machine with the files that will be read. Artifacts that nothing reads stay where they are."""
    directory, plan = tracker.directory, tracker.plan
    kept = {rule["file"] for rules in tracker.index.output_rules for rule in _each_rule(rules) if "file" in rule}
    patterns = [
        f"*{RECORDS}",
        *files,
        *(f"*/{each}" for name in kept for each in (glob.escape(name), name.replace("**/", "*"))),
    ]
    if with_logs:
        patterns += ["*.log", f"*{EXTRACTS}"]
    folders = [f"{plan.layout.results}/{task.name}" for task in tasks]
    return directory.host.mirror(directory.root, folders, only=[f"*/{pattern}" for pattern in patterns])


def _each_rule(rules: dict[str, Any]) -> list[dict[str, Any]]:
    metrics = [each for metric in rules.get("metrics", {}).values() for each in (metric, *metric.get("otherwise", ()))]
    return [*metrics, *rules.get("expect", ()), *rules.get("reject", ())]
