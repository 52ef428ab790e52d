"""Each metric against a numeric parameter, or point by point where there is none."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from matplotlib.axes import Axes

from clusterbench.analysis.findings import Findings
from clusterbench.analysis.summaries import Summary
from clusterbench.analysis.wording import counted, labelled
from clusterbench.report.figures import canvas
from clusterbench.report.figures.canvas import BAD, MOST_SHAPES, PALETTE, QUIET
from clusterbench.report.outline import Figure
from clusterbench.run_results.model import Labels

MOST_PANELS = 6
MOST_ROWS = 30
MOST_JOINED = 64  # Beyond this, a line through the points only shows their noise.
MOST_DOTS = 20_000

Dot = tuple[float, Summary]


def trends(findings: Findings) -> Iterator[canvas.Plot]:
    groups: dict[tuple[str, str], list[Summary]] = defaultdict(list)
    for summary in findings.summaries:
        if summary.series.values and summary.series.metric.gates:
            groups[summary.series.benchmark, summary.series.metric.name].append(summary)
    compared = {
        each.name: (each.comparison.parameter, *each.comparison.followers)
        for each in findings.collected.benchmarks
        if each.comparison
    }
    for (benchmark, metric), summaries in groups.items():
        title = f"{benchmark}: {metric}" if len(findings.collected.benchmarks) > 1 else metric
        varying = _varying(summaries)
        numeric = [name for name, values in varying.items() if _numeric(values)]
        # Versions such as 1.9 and 1.10 look like numbers, but what is compared is a category.
        numeric = [name for name in numeric if name not in compared.get(benchmark, ())]
        if numeric:
            along = max(numeric, key=lambda name: len(varying[name]))
            yield from _panels(title, summaries, along, {name: varying[name] for name in varying if name != along})
        elif len(summaries) <= MOST_ROWS:
            yield partial(_rows, title, summaries, list(varying))
        else:
            yield partial(_ranked, title, summaries)


def _varying(summaries: Sequence[Summary]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for summary in summaries:
        for name, value in summary.series.labels:
            values[name].add(value)
    return {name: seen for name, seen in values.items() if len(seen) > 1}


def _numeric(spellings: set[str]) -> bool:
    try:
        values = set(map(float, spellings))
    except ValueError:
        return False
    return len(values) == len(spellings) and all(map(math.isfinite, values))


def _panels(title: str, summaries: Sequence[Summary], along: str, others: dict[str, set[str]]) -> Iterator[canvas.Plot]:
    """A line for each combination of the other parameters; several panels, or a cloud, if they are too many."""
    lines: dict[Labels, list[Dot]] = defaultdict(list)
    few = all(len(values) <= MOST_PANELS * len(PALETTE) for values in others.values())
    for summary in summaries:
        labels = dict(summary.series.labels)
        if along in labels:
            key = tuple((name, labels.get(name, "")) for name in others) if few else ()
            lines[key].append((float(labels[along]), summary))
    title = f"{title} by {along}"
    if few and max(map(len, lines.values())) > 1:
        for split in (None, *sorted(others, key=lambda name: len(others[name]))):
            panels: dict[Labels, dict[Labels, list[Dot]]] = defaultdict(dict)
            for key, line in lines.items():
                panel = tuple(label for label in key if label[0] == split)
                panels[panel][tuple(label for label in key if label[0] != split)] = line
            if len(panels) <= MOST_PANELS and all(len(each) <= len(PALETTE) for each in panels.values()):
                for panel, own in panels.items():
                    yield partial(_lines, f"{title}, {labelled(panel)}" if panel else title, along, own)
                return
    if len(summaries) <= MOST_ROWS:
        yield partial(_rows, title, summaries, [along, *others])
    else:
        yield partial(_cloud, title, along, [dot for line in lines.values() for dot in line], list(others))


def _lines(title: str, along: str, lines: dict[Labels, list[Dot]], width: float) -> Figure:
    axes = canvas.frame(width)
    dots = [dot for line in lines.values() for dot in line]
    crowded = len(dots) > MOST_SHAPES
    for colour, line in zip(PALETTE, lines.values(), strict=False):
        line = sorted(line, key=lambda dot: dot[0])
        joined = len(line) <= MOST_JOINED
        places, medians = [place for place, _ in line], [_median(summary) for _, summary in line]
        style, size = ("o-", 4) if joined else ("o", 2)
        axes.plot(places, medians, style, color=colour, ms=size, lw=1.3, rasterized=crowded)
        if len(dots) <= MOST_DOTS:
            _whiskers(axes, "y", line, colour, 1.3 if joined else 0.4, crowded)
    summaries = [summary for _, summary in dots]
    _value_axis(axes, "y", summaries)
    _parameter_axis(axes, along, dots)
    legend = [(colour, labelled(key)) for colour, key in zip(PALETTE, lines, strict=False) if key]
    return canvas.finish(axes, title, _caption(summaries, whiskers=len(dots) <= MOST_DOTS), legend)


def _cloud(title: str, along: str, dots: list[Dot], others: list[str], width: float) -> Figure:
    axes = canvas.frame(width)
    summaries = [summary for _, summary in dots]
    places, medians = [place for place, _ in dots], [_median(summary) for summary in summaries]
    axes.plot(places, medians, "o", color=PALETTE[0], ms=2.5, mew=0, alpha=0.5, rasterized=len(dots) > MOST_SHAPES)
    _value_axis(axes, "y", summaries)
    _parameter_axis(axes, along, dots)
    caption = f"{counted(len(dots), 'point')}, which also differ in {', '.join(others)}."
    return canvas.finish(axes, title, f"{caption} {_caption(summaries, whiskers=False)}")


def _rows(title: str, summaries: Sequence[Summary], names: list[str], width: float) -> Figure:
    labels = [labelled(label for label in each.series.labels if label[0] in names) for each in summaries]
    axes = canvas.rows_frame(labels, width, row=0.4 if len(labels) < 10 else canvas.ROW)
    samples = [
        (value, row + 0.2 + 0.16 * (index * 0.618 % 1))  # spread evenly, so that equal values show
        for row, each in enumerate(summaries)
        for index, value in enumerate(each.series.values)
    ]
    values, places = zip(*samples, strict=True)
    axes.plot(values, places, "o", color=QUIET, ms=2.5, mew=0, alpha=0.7, rasterized=len(samples) > MOST_SHAPES)
    axes.plot([_median(each) for each in summaries], range(len(summaries)), "o", color=PALETTE[0], ms=5)
    _whiskers(axes, "x", list(enumerate(summaries)), PALETTE[0], 1.5, False)
    _value_axis(axes, "x", summaries)
    return canvas.finish(axes, title, f"{_caption(summaries)} Grey dots are single samples.")


def _ranked(title: str, summaries: Sequence[Summary], width: float) -> Figure:
    axes = canvas.frame(width)
    ranked: list[Dot] = list(enumerate(sorted(summaries, key=_median), 1))
    crowded = len(ranked) > MOST_SHAPES
    if len(ranked) <= MOST_DOTS:
        _whiskers(axes, "y", ranked, QUIET, 0.6, crowded)
    medians = [_median(each) for _, each in ranked]
    axes.plot(range(1, len(ranked) + 1), medians, "o", color=PALETTE[0], ms=2, rasterized=crowded)
    _value_axis(axes, "y", summaries)
    canvas.scale(axes, "x", "points, from lowest to highest", log=False)
    return canvas.finish(axes, title, _caption(summaries, whiskers=len(ranked) <= MOST_DOTS))


def _median(summary: Summary) -> float:
    return summary.median or 0.0


def _whiskers(
    axes: Axes, side: Literal["x", "y"], dots: Sequence[Dot], colour: str, width: float, crowded: bool
) -> None:
    for is_range, style in ((False, "solid"), (True, "dotted")):
        ends = [
            end
            for place, each in dots
            if each.is_range == is_range and each.low != each.high
            for end in ((place, each.low), (place, each.high), (math.nan, math.nan))
        ]
        if ends:
            places, values = zip(*ends, strict=True)
            x, y = (places, values) if side == "y" else (values, places)
            # Caps show where a bar ends when another lies over it.
            cap = "none" if len(dots) > MOST_JOINED else "_" if side == "y" else "|"
            axes.plot(x, y, color=colour, linestyle=style, lw=width, marker=cap, ms=6, rasterized=crowded)


def _parameter_axis(axes: Axes, name: str, dots: Sequence[Dot]) -> None:
    places = sorted({place for place, _ in dots})
    canvas.scale(axes, "x", canvas.shorten(name, 40), canvas.suits_log(places), places)


def _value_axis(axes: Axes, side: Literal["x", "y"], summaries: Sequence[Summary]) -> None:
    metric = summaries[0].series.metric
    limits = _limits(summaries)
    medians = [_median(each) for each in summaries]
    least = min(*limits, *(min(each.series.values) for each in summaries), math.inf)
    log = least > 0 and max(medians) / min(medians) >= 30 and canvas.suits_log(medians)
    for limit in limits:
        (axes.axhline if side == "y" else axes.axvline)(limit, color=BAD, linestyle="dashed", lw=1)
    if not log and least >= 0 and len(summaries) > 1:  # From zero, so that noise does not look like a trend.
        low, high = (axes.yaxis if side == "y" else axes.xaxis).get_data_interval()
        (axes.set_ylim if side == "y" else axes.set_xlim)(0, max(low, high) * 1.08 or 1)
    canvas.scale(axes, side, canvas.metric_label(metric), log)


def _limits(summaries: Sequence[Summary]) -> list[float]:
    """The metric's `min` and `max`, where all the points have the same."""
    metrics = {each.series.metric for each in summaries}
    sides = ({metric.min for metric in metrics}, {metric.max for metric in metrics})
    return [limit for side in sides if len(side) == 1 for limit in side if limit is not None]


def _caption(summaries: Sequence[Summary], whiskers: bool = True) -> str:
    kinds = {each.is_range for each in summaries if len(each.series.values) > 1}
    bars = {False: "solid bars are 95% intervals", True: "dotted bars are ranges, of too few samples for an interval"}
    explained = [bars[kind] for kind in sorted(kinds) if whiskers]
    what = "; ".join(["Medians", *explained]) if kinds else "One sample a point"
    better = summaries[0].series.metric.better
    direction = f" {better.capitalize()} is better." if better else ""
    return f"{what}.{direction}{' Dashed red lines are limits.' if _limits(summaries) else ''}"
