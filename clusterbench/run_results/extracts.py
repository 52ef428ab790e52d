"""Making what can stand in for a log, since metrics and checks are read anew whenever a report is made."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

from clusterbench.node.format.plan import encode
from clusterbench.node.format.records import Record, TaskRecords
from clusterbench.node.format.storage import SharedRun
from clusterbench.run_results.load import Outputs, mirror
from clusterbench.run_results.measurements import MeasurementReader, point_of
from clusterbench.run_results.metrics.rules import Rules
from clusterbench.run_results.metrics.texts import Cleaned, Extract, TextOf, Unreadable
from clusterbench.run_results.model import Measurement
from clusterbench.run_results.saved_output import SavedOutput, span_key
from clusterbench.rundir.tracker import Tracker


def replaceable_logs(tracker: Tracker, outputs: Outputs) -> Iterator[tuple[str, bytes]]:
    """Each log with the content of its `extracts_file`.

    A log holds many measurements. It is left out unless each of them is in the plan, counts and has passed, and gives
    the same values from its extract.
    """
    plan, index = tracker.plan, tracker.index
    all_rules = [Rules(rules, {}) for rules in index.output_rules]
    rules = {point.id: all_rules[point.rules] for point in index.points}
    with mirror(tracker, plan.tasks, any(index.output_rules), outputs.files) as root:
        results = MeasurementReader(tracker, with_tails=False).results(root, plan.tasks)
        rows = outputs.check(results, root, plan.layout, index).measurements
        passed = {
            (row.counted.log, point_of(row), row.counted.log_span): row
            for row in rows
            if row.counted and row.status == "ok"
        }
        run = SharedRun(root, plan)
        for task in plan.tasks:
            for attempt, records in _by_attempt(run.records(task)).items():
                log, extracts = f"{plan.layout.results}/{task.name}/{attempt}.log", {}
                with closing(SavedOutput(root)) as output:
                    for record in records:
                        row = passed.get((log, record["point"], tuple(record.get("log", ()))))
                        if not (row and row.counted):
                            break
                        extract = _proven_extract(row, rules[record["point"]], output.texts(row.counted, record))
                        if extract is None:
                            break
                        extracts[span_key(row.counted)] = extract
                    else:
                        yield log, gzip.compress(encode(extracts), mtime=0)


def _by_attempt(history: TaskRecords) -> dict[str, list[Record]]:
    records: dict[str, list[Record]] = defaultdict(list)
    for trials in (*history.trials.values(), *history.set_aside.values()):
        for trial in trials:
            records[trial.attempt] += trial.records.values()
    return records


def _proven_extract(row: Measurement, rules: Rules, text_of: TextOf) -> Extract | None:
    """None unless the rules make the same of it as of the output."""
    assert row.counted
    try:
        extract: Extract = json.loads(encode(rules.extract(text_of)))
    except Unreadable:
        return None

    def without_output(file: str | None) -> str:
        if not file:
            raise Cleaned(extract)
        return text_of(file)

    before, after = (rules.judge(row.counted, texts, row.parameters) for texts in (text_of, without_output))
    return extract if before == after and after[0] == "ok" else None
