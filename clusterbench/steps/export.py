"""Hand a run's medians to a tool that tracks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from clusterbench.errors import UsageError, suggestion
from clusterbench.findings.export import exportable
from clusterbench.report.formats.bencher import bencher_json
from clusterbench.report.formats.github_action import TOOLS, action_json, of_one_direction
from clusterbench.report.formats.openmetrics import openmetrics_text
from clusterbench.rundir.address import Address, Ssh
from clusterbench.steps.load import load

Format = Literal["bencher", "github", "openmetrics"]


@dataclass(frozen=True)
class Export:
    text: str
    doubts: Sequence[str]  # why it is incomplete
    notes: Sequence[str]  # for whoever sets up the other tool

    @property
    def exit_status(self) -> int:
        """A regression is for the other tool to find, so none gives 3."""
        return 1 if self.doubts else 0


def export(
    source: Address, format: Format, *, better: Literal["lower", "higher"] | None = None, ssh: Ssh | None = None
) -> Export:
    """`source` is a run or a report. `better` keeps only the metrics of that direction."""
    for name, value, choices in ("format", format, get_args(Format)), ("direction", better or "lower", TOOLS):
        if value not in choices:
            raise UsageError(f"there is no {name} '{value}'; {suggestion(value, choices)}")
    findings = load(source, ssh=ssh).findings
    (summaries, doubts), run, notes = exportable(findings), findings.collected, list[str]()
    if format == "github":
        metrics = [each.metric for each in findings.evidence.series if each.values]
        summaries, notes = of_one_direction(summaries, metrics, better)
    elif better:
        summaries = [each for each in summaries if each.series.metric.better == better]
    if not (summaries or doubts):
        doubts = [f"no metric with `better: {better}` has a value" if better else "the run has no medians to export"]
    if format == "openmetrics":
        return Export(openmetrics_text(summaries, run.name, run.labels, is_complete=not doubts), doubts, notes)
    return Export(action_json(summaries) if format == "github" else bencher_json(summaries), doubts, notes)
