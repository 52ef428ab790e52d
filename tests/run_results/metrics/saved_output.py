"""Reading a given output as a run would, without the cost of running anything."""

from fnmatch import fnmatchcase
from typing import NamedTuple

import clusterbench
from clusterbench.node.format.journal import as_text
from clusterbench.run_results.metrics.common_units import to_common_units
from clusterbench.run_results.metrics.rules import Rules
from clusterbench.run_results.metrics.texts import Absent
from clusterbench.run_results.model import Measurement
from clusterbench.workloads.points import OutputRules
from tests.analysis.runs import attempt


class Outcome(NamedTuple):
    status: str
    values: dict  # by the metric's name and then the row's labels, as in ("latency", "8"); a plain one by its name
    units: dict
    messages: str  # the reason, and all warnings


def read(keys, output, files=None):
    """`keys` are a config's, with at most one point. `files` are those that the command left, by name."""
    (benchmark,) = clusterbench.load_config({"command": "x", **keys}).benchmarks
    ((parameters, settings),) = benchmark.points()
    stored, warnings = OutputRules(), {}
    rules = Rules(stored.all[stored.position(settings, benchmark)], warnings)

    def text_of(file):
        texts = [text for name, text in sorted((files or {}).items()) if fnmatchcase(name, file)] if file else [output]
        if not texts:
            raise Absent(f"there is no {file}")
        return "\n".join(as_text(text if isinstance(text, bytes) else text.encode()) for text in texts)

    status, reason, values = rules.judge(counted := attempt(seconds=2.0), text_of, parameters)
    rows = [Measurement("m", "b", parameters, 0, "t", "g", status, reason, values=values, counted=counted)]
    to_common_units(rows, rules.readers, warnings)
    row = rules.with_formulas(rows[0]) if values else rows[0]
    found = [each for each in row.values if each.metric.name != "seconds"]
    return Outcome(
        row.status,
        {(each.metric.name, *dict(each.row).values()) if each.row else each.metric.name: each.value for each in found},
        {each.metric.name: each.metric.unit for each in found},
        "; ".join(filter(None, [row.reason, *warnings])),
    )
