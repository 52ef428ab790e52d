"""The change at each point, with its interval."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib import ticker
from matplotlib.axis import Axis

from clusterbench.analysis.comparison.changes import Change, by_concern
from clusterbench.analysis.wording import counted, labelled
from clusterbench.report.figures import canvas
from clusterbench.report.outline import Figure

COLOURS = {
    "same": canvas.QUIET,
    "inconclusive": canvas.UNCLEAR,
    "changed": "#5c4a9e",
    "better": canvas.GOOD,
    "worse": canvas.BAD,
}
BAND = "#e3e8ee"
MOST_ROWS = 30
CAPTION = "Bars are 95% intervals, each on its own; verdicts also allow for the number of comparisons."


def changes(comparisons: Sequence[Change]) -> Iterator[canvas.Plot]:
    sized = [each for each in comparisons if each.change is not None]
    shown = [each for each in sized if each.series.metric.gates] or sized
    if len(shown) > MOST_ROWS:
        yield partial(_ranked, shown)
        notable = sorted(shown, key=by_concern)[: MOST_ROWS // 2]
        yield partial(_rows, f"The {len(notable)} most notable changes", notable)
    elif shown:
        yield partial(_rows, "Change at each point", shown)


def _rows(title: str, shown: Sequence[Change], _width: float) -> Figure:
    axes = canvas.rows_frame(_labels(shown), canvas.FULL, row=0.28)
    effect = min(each.match.min_effect for each in shown)
    axes.axvspan(-effect, effect, color=BAND, lw=0, zorder=0)
    axes.axvline(0, color=canvas.INK, lw=0.8)
    for row, each in enumerate(shown):
        if each.low is not None and each.high is not None:
            axes.plot([each.low, each.high], [row, row], color=COLOURS[each.word], lw=2)
        axes.plot([each.change or 0], [row], "o", color=COLOURS[each.word], ms=6)
    axes.use_sticky_edges = False
    _change_axis(axes.xaxis, shown)
    return canvas.finish(axes, title, CAPTION, _legend(shown, effect))


def _ranked(shown: Sequence[Change], _width: float) -> Figure:
    axes = canvas.frame(canvas.FULL)
    ranked = list(enumerate(sorted(shown, key=lambda each: each.change or 0), 1))
    effect = min(each.match.min_effect for each in shown)
    crowded = len(shown) > canvas.MOST_SHAPES
    axes.axhspan(-effect, effect, color=BAND, lw=0, zorder=0)
    axes.axhline(0, color=canvas.INK, lw=0.8)
    for word, colour in COLOURS.items():
        own = [(place, each) for place, each in ranked if each.word == word]
        if bars := [(place, each.low, each.high) for place, each in own if each.low is not None]:
            places, lows, highs = zip(*bars, strict=True)
            axes.vlines(places, lows, highs, colour, lw=0.7, alpha=0.3 if crowded else 0.7, rasterized=crowded)
        sizes = [each.change or 0 for _, each in own]
        axes.plot([place for place, _ in own], sizes, "o", color=colour, ms=2.5, mew=0, rasterized=crowded)
    axes.use_sticky_edges = False
    axes.margins(x=0.01)
    _change_axis(axes.yaxis, shown)
    canvas.scale(axes, "x", "comparisons, in order of change", log=False)
    return canvas.finish(axes, f"All {counted(len(shown), 'change')}", CAPTION, _legend(shown, effect))


def _labels(shown: Sequence[Change]) -> list[str]:
    """Only what tells the rows apart."""
    names = [
        [each.series.benchmark, *(labelled([label]) for label in each.series.labels), each.series.metric.name]
        for each in shown
    ]
    common = set.intersection(*map(set, names))
    return [" ".join(part for part in parts if part not in common) or " ".join(parts[1:]) for parts in names]


def _change_axis(axis: Axis, shown: Sequence[Change]) -> None:
    metrics = {(each.series.metric.name, each.series.metric.better) for each in shown}
    name, better = metrics.pop()
    label = "change" if metrics else f"change in {canvas.shorten(name, 20)}"
    axis.set_label_text(f"{label}; {better} is better" if better and not metrics else label)
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{round(value * 100, 6):+g}%" if value else "0"))


def _legend(shown: Sequence[Change], effect: float) -> list[tuple[str, str]]:
    words = {each.word for each in shown}
    keys = [(colour, word) for word, colour in reversed(COLOURS.items()) if word in words]
    return [*keys, (BAND, f"within ±{effect * 100:g}%")]
