"""The commits that a bisection has tried."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from clusterbench.questions.bisect.headline import commit_name
from clusterbench.questions.bisect.votes import ENDS, VOTE, BisectionResult, PairedRuns, pair_changes
from clusterbench.report.charts import Axis, Band, Chart, Layer, Mark
from clusterbench.report.figures.changes import change_rows, pair_lines
from clusterbench.report.outline import Capacity, Column, Section
from clusterbench.report.tables import CHANGE, numbers, table, value_cell, values
from clusterbench.run_results.model import Measurement, label
from clusterbench.wording import between, counted, percent

METHOD = "Each pair sets one commit against the good end, in one slot. The culprit's own test is made afresh."
TESTS = "The headline rests on these. Each has pairs of its own."


def sections(result: BisectionResult, measurements: Sequence[Measurement], capacity: Capacity) -> Iterator[Section]:
    if not result.ends:
        return
    if capacity.full:
        yield _tests(result)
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
    columns = [*numbers("after good"), Column("commit"), Column("subject", minor=True), *numbers("pairs"), CHANGE]
    shown = table([*columns, Column("note")], rows[: capacity.rows], len(rows), "bisect.json")
    charts = [_chart(result, changes, PairedRuns(bisection, measurements))] if capacity.full else []
    yield Section("Commits tried", METHOD, shown, charts=charts)


def _tests(result: BisectionResult) -> Section:
    assert result.ends
    tests = {"the bad end against the good": result.ends}
    if result.confirmation:
        suspect = "the suspect" if result.culprit is None else "the culprit"
        name = f"{suspect} against its parent" if len(result.suspects) == 1 else "across the suspect range"
        tests = {name: result.confirmation, **tests}
    rows = (
        [
            *(name, f"{each.match.baseline}..{each.series.parameters[result.bisection.parameter][:12]}"),
            *(each.word, percent(each.change), between(percent(each.low), percent(each.high))),
            *(value_cell(value, each.series.metric.unit) for value in (each.base_median, each.new_median)),
            f"{len(each.match.new):,}",
        ]
        for name, each in tests.items()
    )
    columns = [Column("test"), Column("commits"), Column("verdict", "verdict"), CHANGE, *numbers("95% interval")]
    columns += [*values("before", "after"), *numbers("pairs")]
    chart = change_rows("Change in each test", list(tests.values()), paired=True)
    chart = chart._replace(
        y=Axis(labels=list(tests)), caption="Bars are 95% intervals. Choose a mark to list its pairs."
    )
    return Section("Tests", TESTS, table(columns, rows), charts=[chart])


def _chart(result: BisectionResult, changes: dict[int, list[float]], pairs: PairedRuns) -> Chart:
    assert result.ends
    series, last = result.ends.series, len(result.bisection.commits) - 1

    def mark(commit: int, own: list[float]) -> Mark:
        text = f"{commit_name(result, commit)}\n{percent(median(own))} in {counted(len(own), 'pair')}"
        details = [
            line
            for match in pairs.matches(ENDS if commit == last else VOTE, 0, commit)
            if (match.series.metric.name, match.series.row) == (series.metric.name, series.row)
            for line in pair_lines(match)
        ]
        return Mark(commit, median(own), text, details=details)

    medians = [mark(commit, own) for commit, own in sorted(changes.items())]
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
    ends = {"lower": ("better", "worse"), "higher": ("worse", "better"), None: ("", "")}[series.metric.better]
    y = Axis("against the good end", "change", ends=ends)
    return Chart(label(series.metric.name, series.row), Axis("commits after the good end"), y, layers, bands)
