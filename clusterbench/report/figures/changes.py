"""The change at each point, with its interval."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from itertools import islice
from typing import Literal

from clusterbench.report.charts import Axis, Band, Chart, Colour, Layer, Mark, Shape
from clusterbench.report.figures.axes import ends
from clusterbench.report.figures.marks import sample_line
from clusterbench.stats.changes import Change, Match, by_concern, paired_sources
from clusterbench.wording import between, counted, labelled, percent, quantity, some

LINE_STYLES: dict[str, tuple[Colour, Shape]] = {
    "same": ("quiet", "dot"),
    "inconclusive": ("unclear", "diamond"),
    "changed": ("unclear", "square"),
    "better": ("good", "up"),
    "worse": ("bad", "down"),
}
MOST_ROWS = 30
MOST_LISTED = 200
CAPTION = "Bars are 95% intervals, each on its own; verdicts also allow for the number of comparisons."


def change_charts(comparisons: Sequence[Change], paired: bool) -> Iterator[Chart]:
    """Metrics that point in different directions get charts of their own, so that one side of each is the worse."""
    directions = defaultdict(list)
    for each in comparisons:
        directions[each.series.metric.better].append(each)
    for shown in directions.values():
        of = f": {_metrics(shown)}" if len(directions) > 1 else ""
        if all(each.change is None for each in shown):
            continue
        if len(shown) > MOST_ROWS:
            notable = nsmallest(MOST_ROWS // 2, shown, key=by_concern)
            yield change_rows(f"The {len(notable)} most notable changes{of}", notable, paired)
            yield _ranked(f"All {counted(len(shown), 'change')}{of}", shown, paired)
        else:
            yield change_rows(f"Change at each point{of}", shown, paired)


def change_rows(title: str, shown: Sequence[Change], paired: bool) -> Chart:
    marks = [_mark(each, paired)._replace(x=each.change, y=row) for row, each in enumerate(shown)]
    rows = Axis(labels=_labels(shown))
    return Chart(title, _change_axis(shown), rows, _layers(shown, marks), _band("x", shown), CAPTION, wide=True)


def _ranked(title: str, shown: Sequence[Change], paired: bool) -> Chart:
    shown = sorted(shown, key=lambda each: (each.change is None, each.change or 0))
    marks = [_mark(each, paired)._replace(x=place, y=each.change) for place, each in enumerate(shown, 1)]
    order = Axis("comparisons, in order of change")
    return Chart(title, order, _change_axis(shown), _layers(shown, marks), _band("y", shown), CAPTION, wide=True)


def _mark(each: Change, paired: bool) -> Mark:
    series, match, unit = each.series, each.match, each.series.metric.unit
    interval = between(percent(each.low), percent(each.high))
    lines = [
        labelled(series.labels) or series.benchmark,
        f"{series.metric.name} {percent(each.change) or 'not compared'}: {each.word}",
        interval and f"95% interval {interval}",
        ""
        if each.base_median is None
        else f"from {quantity(each.base_median, unit)} to {quantity(each.new_median, unit)}",
        each.note,
    ]
    details = pair_lines(match) if paired else _side_lines(match)
    if max(len(match.base), len(match.new)) > MOST_LISTED:
        details.append("and more, which the CSV files have")
    return Mark(None, None, "\n".join(filter(None, lines)), each.low, each.high, details=details)


def pair_lines(match: Match) -> list[str]:
    unit = match.series.metric.unit
    pairs = islice(zip(match.base, match.new, paired_sources(match), strict=True), MOST_LISTED)
    return [sample_line(f"{quantity(then, unit)} → {quantity(now, unit)}", source) for then, now, source in pairs]


def _side_lines(match: Match) -> list[str]:
    return [
        sample_line(f"{side}: {quantity(value, series.metric.unit)}", source)
        for side, series in (("before", match.base_series), ("after", match.series))
        if series
        for source, value in islice(series.samples(), MOST_LISTED)
    ]


def _layers(shown: Sequence[Change], marks: Sequence[Mark]) -> list[Layer]:
    own = defaultdict(list)
    for each, mark in zip(shown, marks, strict=True):
        own["lost" if each.base_median is None else "zero" if each.change is None else each.word].append(mark)
    return [
        *(Layer(word, own[word], colour, shape) for word, (colour, shape) in LINE_STYLES.items()),
        Layer("the baseline is zero", own["zero"], "quiet", "cross"),
        Layer("no value: failed or missing", own["lost"], "bad", "cross"),
    ]


def _labels(shown: Sequence[Change]) -> list[str]:
    """Only what tells the rows apart."""
    names = [
        [each.series.benchmark, *(labelled([label]) for label in each.series.labels), each.series.metric.name]
        for each in shown
    ]
    common = set.intersection(*map(set, names))
    return [" ".join(part for part in parts if part not in common) or " ".join(parts[1:]) for parts in names]


def _metrics(shown: Sequence[Change]) -> str:
    return some(list(dict.fromkeys(each.series.metric.name for each in shown)))


def _change_axis(shown: Sequence[Change]) -> Axis:
    return Axis(f"change in {_metrics(shown)}", "change", ends=ends(shown[0].series.metric))


def _band(side: Literal["x", "y"], shown: Sequence[Change]) -> list[Band]:
    effect = min(each.match.min_effect for each in shown)
    return [Band(side, -effect, effect, f"within ±{effect * 100:g}%")]
