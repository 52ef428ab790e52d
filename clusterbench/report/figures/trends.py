"""Each metric against a numeric parameter, or point by point where there is none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from clusterbench.report.charts import LINE_STYLES, Axis, Chart, Layer
from clusterbench.report.figures.axes import as_numbers, swept_axis
from clusterbench.report.figures.marks import Placed, PointMarks
from clusterbench.report.points import Points
from clusterbench.run_results.model import Labels, RunResults
from clusterbench.stats.influences import best_first, influences, varying
from clusterbench.stats.summaries import Summary
from clusterbench.wording import counted, labelled, quantity, some

MOST_PANELS = 6
MOST_ROWS = 30
MOST_JOINED = 64  # Beyond this, a line through the points only shows their noise.
MOST_SPECKS = 60  # in a row
MOST_CLOUDS = 4
MOST_GAPS = 5000

Values = Mapping[str, Sequence[str]]  # of each parameter


def trends(groups: Sequence[Sequence[Summary]], collected: RunResults, points: Points) -> Iterator[Chart]:
    """`groups` holds the summaries of each benchmark and metric."""
    compared = {
        each.name: (each.comparison.parameter, *each.comparison.followers)
        for each in collected.benchmarks
        if each.comparison
    }
    for group in groups:
        benchmark, metric = group[0].series.benchmark, group[0].series.metric
        title = f"{benchmark}: {metric.name}" if collected.is_suite else metric.name
        values = varying([each.series for each in group])
        # Versions such as 1.9 and 1.10 look like numbers, but what is compared is a category.
        numeric = [name for name in values if as_numbers(values[name]) and name not in compared.get(benchmark, ())]
        along = max(numeric, key=lambda name: len(values[name]), default=None)
        if along and (panels := _panels(_gaps_in_every_row(group), along, values)):
            marks = PointMarks(group, points)  # All panels share a unit and a kind of axis.
            for panel, lines in panels.items():
                yield _lines(", ".join(filter(None, [f"{title} by {along}", labelled(panel)])), along, lines, marks)
        elif len(group) <= MOST_ROWS:
            yield rows_chart(title, group, list(values), points)
        else:
            by_strength = [each.parameter for each in influences(group)]
            names = [name for name in by_strength if name in numeric or len(values[name]) <= len(group) / 2]
            marks = PointMarks(group, points)
            yield from (_cloud(title, group, name, values, marks) for name in names[:MOST_CLOUDS])
            if not names:
                yield _ranked(title, group, marks)


def _gaps_in_every_row(group: Sequence[Summary]) -> Sequence[Summary]:
    """A point that printed no table lacks each of the rows that the others printed."""
    measured = [each for each in group if each.series.values]
    gaps = [each for each in group if not each.series.values]
    table = dict.fromkeys(each.series.row for each in measured)
    gaps = gaps[: max(MOST_GAPS // len(table), 1)] if len(table) > 1 else gaps
    return [*measured, *(gap._replace(series=replace(gap.series, row=row)) for gap in gaps for row in table)]


def _panels(summaries: Sequence[Summary], along: str, values: Values) -> dict[Labels, dict[Labels, list[Placed]]]:
    """A line for each combination of the other parameters, in several panels if need be. Empty if too many."""
    others = sorted((name for name in values if name != along), key=lambda name: len(values[name]))
    lines: dict[Labels, list[Placed]] = defaultdict(list)
    for summary in summaries:
        labels = dict(summary.series.labels)
        if along in labels:
            key = tuple((name, labels.get(name, "")) for name in values if name != along)
            lines[key].append((float(labels[along]), summary))
    if max(map(len, lines.values())) < 2:
        return {}
    for split in (None, *others):
        panels: dict[Labels, dict[Labels, list[Placed]]] = defaultdict(dict)
        for key, line in lines.items():
            panel = tuple(label for label in key if label[0] == split)
            panels[panel][tuple(label for label in key if label[0] != split)] = line
        if len(panels) <= MOST_PANELS and len({key for own in panels.values() for key in own}) <= len(LINE_STYLES):
            # A line keeps its place, and so its colour, in a panel that lacks some of the others.
            keys = dict.fromkeys(key for own in panels.values() for key in own)
            return {panel: {key: own.get(key, []) for key in keys} for panel, own in panels.items()}
    return {}


def _lines(title: str, along: str, lines: Mapping[Labels, list[Placed]], marks: PointMarks) -> Chart:
    layers = []
    for (key, line), (colour, shape) in zip(lines.items(), LINE_STYLES, strict=False):
        layer = marks.layer(labelled(key), sorted(line, key=lambda each: each[0]), colour, shape)
        layers.append(layer._replace(line="solid") if len(line) <= MOST_JOINED else layer)
    placed = [each for line in lines.values() for each in line]
    axis = swept_axis(along, {place for place, _ in placed})
    return Chart(title, axis, marks.axis, [*layers, *marks.troubles(placed)], marks.limits(), marks.caption())


def _cloud(title: str, group: Sequence[Summary], along: str, values: Values, marks: PointMarks) -> Chart:
    """All points by one parameter. Those with one value of it are spread sideways, so that each can be asked."""
    numbers = as_numbers(values[along])
    if numbers and len(numbers) > MOST_ROWS:
        axis, places, width = swept_axis(along, numbers.values()), numbers, 0.0
    else:
        order = sorted(numbers, key=numbers.__getitem__) if numbers else values[along]
        axis, places, width = Axis(along, labels=order), {value: place for place, value in enumerate(order)}, 0.6
    placed = [
        (places[value] + width * (_scattered(index) - 0.5), summary)
        for index, summary in enumerate(group)
        if (value := dict(summary.series.labels).get(along)) in places
    ]
    placed.sort(key=lambda each: each[0])
    measured = [(place, summary) for place, summary in placed if summary.series.values]
    layers = [marks.layer("", measured, "blue", "speck", whiskers=False)]
    if marks.metric.better:
        best = min(measured, key=lambda each: best_first(each[1]))
        layers.append(marks.layer("best", [best], "good", "star", whiskers=False))
    others = some([name for name in values if name != along], 6)
    caption = f"{counted(len(placed), 'point')}, which also differ in {others}. {marks.caption(whiskers=False)}"
    return Chart(f"{title} by {along}", axis, marks.axis, [*layers, *marks.troubles(placed)], marks.limits(), caption)


def rows_chart(title: str, summaries: Sequence[Summary], names: Sequence[str], points: Points) -> Chart:
    """A row for each point, with its samples."""
    marks = PointMarks(summaries, points, "x")
    labels = [labelled(label for label in each.series.labels if label[0] in names) for each in summaries]
    unit = marks.metric.unit
    specks = [
        marks.at(row + 0.18 + 0.16 * _scattered(index), value, f"{labels[row]}\nOne sample: {quantity(value, unit)}")
        for row, each in enumerate(summaries)
        if len(each.series.values) > 1
        for index, value in enumerate(_evenly(sorted(each.series.values), MOST_SPECKS))
    ]
    is_cut = any(len(each.series.values) > MOST_SPECKS for each in summaries)
    layers = [
        Layer(
            f"{MOST_SPECKS} of the samples, from lowest to highest" if is_cut else "single samples",
            specks,
            "quiet",
            "speck",
        ),
        Layer("", [marks.mark(row, each) for row, each in enumerate(summaries)]),
        *marks.troubles(enumerate(summaries)),
    ]
    return Chart(title, marks.axis, Axis(labels=labels), layers, marks.limits(), marks.caption())


def _ranked(title: str, group: Sequence[Summary], marks: PointMarks) -> Chart:
    placed = list(enumerate(sorted(group, key=lambda each: (not each.series.values, best_first(each))), 1))
    layers = [marks.layer("", placed, "blue", "speck"), *marks.troubles(placed)]
    axis = Axis("points, from best to worst" if marks.metric.better else "points, from lowest to highest")
    return Chart(title, axis, marks.axis, layers, marks.limits(), marks.caption())


def _scattered(index: int) -> float:
    """From 0 to 1, evenly but in no visible order."""
    return round(index * 0.618034 % 1, 2)


def _evenly(values: Sequence[float], most: int) -> Sequence[float]:
    """The first, the last, and evenly between them."""
    if len(values) <= most:
        return values
    return [values[index * (len(values) - 1) // (most - 1)] for index in range(most)]
