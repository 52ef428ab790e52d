"""The report of one run against another."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from clusterbench.report.diffs import diff
from clusterbench.report.formats.json_file import FORMAT
from clusterbench.report.outline import Capacity, Column, Outline, Section
from clusterbench.report.sections import comparison, limits, setting
from clusterbench.report.sections.parts import facts, tone, warning_lines
from clusterbench.report.tables import PointColumns, table
from clusterbench.run_results.model import RunResults
from clusterbench.stats.series import Series
from clusterbench.wording import counted, labelled, one_to_a_line, printable

if TYPE_CHECKING:
    from clusterbench.findings.two_runs import RunComparison

MOST_DIFFERENCES = 100


def contrast_outline(contrast: "RunComparison", capacity: Capacity) -> Outline:
    suite = contrast.new.is_suite
    sections = [
        *comparison.sections(contrast.comparisons, suite, False, capacity),
        *limits.sections("Newly missed limits", contrast.newly_missed, suite, capacity),
        *_alone(contrast, capacity),
        _differences(contrast, capacity),
    ]
    if capacity.full:
        sections += setting.sections(contrast.new, " of NEW")
    base, new = contrast.short_names
    return Outline(
        title=printable(f"{new} against {base}", 200),
        verdict=one_to_a_line(contrast.headline),
        tone="bad" if contrast.newly_missed else tone(contrast.checks, contrast.confounded),
        warnings=warning_lines(contrast.warnings),
        sections=sections,
        subjects=[
            ("BASE", _described(contrast.addresses[0], contrast.base)),
            ("NEW", _described(contrast.addresses[1], contrast.new)),
        ],
    )


def _described(address: str, run: RunResults) -> str:
    started = dict(facts(run)).get("started")
    parts = [address, labelled(run.labels.items()), counted(len(run.measurements), "measurement")]
    return printable(", ".join(filter(None, [*parts, started and f"started {started}"])), 1000)


def _alone(contrast: "RunComparison", capacity: Capacity) -> Iterator[Section]:
    sides = [*(("BASE", each) for each in contrast.only_base), *(("NEW", each) for each in contrast.only_new)]
    if shown := sorted(sides, key=lambda side: not side[1].metric.is_primary)[: capacity.rows]:
        naming = PointColumns([series for _, series in shown], suite=True)
        rows = ([side, *naming.cells(series), series.metric.unit] for side, series in shown)
        columns = [Column("only in"), *naming.columns, Column("unit")]
        yield Section("In one run only", table=table(columns, rows, len(sides), "comparison.json"))


def _differences(contrast: "RunComparison", capacity: Capacity) -> Section:
    title = "What differed between the runs"
    if not contrast.differences:
        return Section(title, notes=["Nothing that was recorded: nodes, hardware, kernel, image and config match."])
    shown = contrast.differences[: min(capacity.rows, MOST_DIFFERENCES)]
    rest = len(contrast.differences) - len(shown)
    return Section(
        title,
        "Lines with - are BASE's, and those with + are NEW's. comparison.json has both in full.",
        diffs=[diff(*each, most_lines=2 * capacity.log_lines) for each in shown],
        notes=[f"{counted(rest, 'more difference')} left out."] if rest else [],
    )


def document(contrast: "RunComparison") -> dict[str, Any]:
    """comparison.json: what comparison.csv has no row for."""

    def named(series: Series) -> dict[str, Any]:
        metric = series.metric
        return {
            "benchmark": series.benchmark,
            "parameters": dict(series.labels),
            "metric": metric.name,
            "unit": metric.unit,
        }

    return {
        "format": FORMAT,
        "verdict": contrast.verdict,
        "exit_status": contrast.exit_status,
        "warnings": contrast.warnings,
        "differences": [difference._asdict() for difference in contrast.differences],
        "only_base": [named(series) for series in contrast.only_base],
        "only_new": [named(series) for series in contrast.only_new],
    }
