"""What all plots share: a look, a frame, axes that suit their values, and SVG to put in a page."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import median
from typing import Any, Literal

from matplotlib import figure, style, ticker
from matplotlib.axes import Axes

from clusterbench.analysis.wording import number
from clusterbench.report.outline import Figure, printable
from clusterbench.run_results.model import Metric

# Okabe and Ito's palette, whose colours colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5c4a9e", "#333333")
GOOD, UNCLEAR, BAD, QUIET, INK = "#0072b2", "#c98a00", "#c62828", "#8a94a0", "#39424e"
HALF, FULL = 5.4, 11.2  # widths, in inches
ROW = 0.24  # the height of a labelled row
LETTER = 0.075  # the width of a label's letter
MOST_SHAPES = 600  # More marks than this become pixels, which keeps the page small and quick.

Plot = Callable[[float], Figure]  # draws at the width on offer, or at the full width if it needs that

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "clusterbench",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": QUIET,
    "axes.labelcolor": INK,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e8ebef",
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our look, whatever the user's matplotlibrc says, and theirs again afterwards."""
    # A warning about a glyph that matplotlib lacks does not matter, since the browser draws the text.
    with style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
        yield


def frame(width: float, height: float = 2.5, left: float = 0.85, bottom: float = 0.55) -> Axes:
    """Margins are set by hand, because automatic layout draws everything twice."""
    whole = height + bottom + 0.12
    sheet = figure.Figure((width, whole))
    return sheet.add_axes((left / width, bottom / whole, 1 - (left + 0.3) / width, height / whole))


def rows_frame(labels: Sequence[str], width: float, row: float = ROW, bottom: float = 0.55) -> Axes:
    """A row for each label, from the top down."""
    labels = [shorten(label, int(width * 6)) for label in labels]
    axes = frame(width, max(row * len(labels), 0.6), label_margin(labels), bottom)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return axes


def label_margin(labels: Sequence[str]) -> float:
    return 0.3 + LETTER * max(map(len, labels))


def shorten(label: str, most: int) -> str:
    """Labels tend to differ at their ends, so the middle goes."""
    label = printable(label)
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-(most // 2) :]}"


def metric_label(metric: Metric) -> str:
    return shorten(f"{metric.name} ({metric.unit})" if metric.unit else metric.name, 40)


def suits_log(values: Sequence[float]) -> bool:
    """Whether the values span a wide range and crowd at its low end."""
    low, high = min(values), max(values)
    return low > 0 and high / low >= 8 and median(values) < low + 0.35 * (high - low)


def scale(axes: Axes, side: Literal["x", "y"], label: str, log: bool, marks: Sequence[float] = ()) -> None:
    """Call it after plotting. A logarithmic axis ticks at `marks`, the swept values, if they are few enough."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    if log:
        (axes.set_xscale if side == "x" else axes.set_yscale)("log")
        low, high = axis.get_view_interval()
        decades = math.log10(high) - math.log10(low)
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 3 else (1,), numticks=8))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        whole = bool(marks) and all(mark.is_integer() for mark in marks)
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=whole))
    if ticks := _spaced(marks, log, axes.bbox.width / axes.figure.dpi):
        axis.set_major_locator(ticker.FixedLocator(ticks))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _tick(value)))
    axis.set_label_text(f"{label}, log scale" if log else label)


def _spaced(marks: Sequence[float], log: bool, inches: float) -> list[float]:
    """Those marks whose labels have room."""
    if not 2 <= len(marks) <= (32 if log else 8):
        return []
    places = {mark: math.log(mark) if log else mark for mark in sorted(marks)}
    label_inches = (max(len(_tick(mark)) for mark in marks) + 2) * LETTER
    least_gap = (max(places.values()) - min(places.values())) * label_inches / inches
    kept = [min(marks)]
    for mark, place in places.items():
        if place - places[kept[-1]] >= least_gap:
            kept.append(mark)
    return kept


def _tick(value: float) -> str:
    if abs(value) < 1e4:
        return f"{value:.6g}"
    is_round = math.isclose(value, float(f"{value:.4g}"))
    return ticker.EngFormatter(sep="").format_eng(value) if is_round and abs(value) < 1e18 else number(value)


def finish(axes: Axes, title: str, caption: str = "", legend: Sequence[tuple[str, str]] = ()) -> Figure:
    sheet = axes.figure
    assert isinstance(sheet, figure.Figure)
    text = io.StringIO()
    sheet.savefig(text, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    # A page needs no prologue or namespace, and its plots must not share the ids of their groups.
    svg = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    keys = [(colour, shorten(label, 80)) for colour, label in legend]
    return Figure(printable(title, 200), svg, printable(caption), keys, sheet.get_figwidth() > HALF)
