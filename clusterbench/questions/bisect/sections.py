"""The commits that a bisection has tried."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from clusterbench.questions.bisect.headline import commit_name
from clusterbench.questions.bisect.votes import BisectionResult, pair_changes
from clusterbench.report.charts import Axis, Band, Chart, Layer, Mark
from clusterbench.report.outline import Capacity, Column, Section
from clusterbench.report.tables import numbers, table
from clusterbench.run_results.model import label
from clusterbench.wording import counted, percent

METHOD = "Each pair sets one commit against the good end, in one slot. The culprit's own test is made afresh."


def sections(result: BisectionResult, capacity: Capacity) -> Iterator[Section]:
    if not result.ends:
        return
    bisection, changes = result.bisection, defaultdict(list)
    for commit, change in result.votes:
        changes[commit].append(change)
    changes[len(bisection.commits) - 1] = pair_changes(result.ends.match)
    tried = sorted({*changes, *result.broken})
    rows = [
        [
            *(f"{commit:,}", bisection.commits[commit][:12], bisection.subjects[commit]),
            *((f"{len(changes[commit]):,}", percent(median(changes[commit]))) if commit in changes else ("", "")),
            "does not build or run" if commit in result.broken else "culprit" if commit == result.culprit else "",
        ]
        for commit in tried
    ]
    columns = [*numbers("after good"), Column("commit"), Column("subject", minor=True), *numbers("pairs", "change")]
    shown = table([*columns, Column("note")], rows[: capacity.rows], len(rows), "bisect.json")
    yield Section("Commits tried", METHOD, shown, charts=[_chart(result, changes)] if capacity.full else [])


def _chart(result: BisectionResult, changes: dict[int, list[float]]) -> Chart:
    assert result.ends
    medians = [
        Mark(
            commit, median(own), f"{commit_name(result, commit)}\n{percent(median(own))} in {counted(len(own), 'pair')}"
        )
        for commit, own in sorted(changes.items())
    ]
    broken = [Mark(commit, None, f"{commit_name(result, commit)}\ndoes not build or run") for commit in result.broken]
    layers = [
        Layer(
            "one pair", [Mark(commit, each) for commit, own in changes.items() for each in own], "pale-blue", "speck"
        ),
        Layer("median", [Mark(0, 0, f"{commit_name(result, 0)}\nthe good end"), *medians], "blue", "dot"),
        Layer("does not build or run", broken, "quiet", "cross"),
        Layer("culprit", [mark for mark in medians if mark.x == result.culprit], "bad", "star"),
    ]
    bands = [Band("x", result.suspects[0] - 1, result.suspects[-1], "the change")] if result.is_confirmed else []
    series = result.ends.series
    ends = {"lower": ("better", "worse"), "higher": ("worse", "better"), None: ("", "")}[series.metric.better]
    y = Axis("against the good end", "change", ends=ends)
    return Chart(label(series.metric.name, series.row), Axis("commits after the good end"), y, layers, bands)
