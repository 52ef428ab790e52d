"""The marks of one metric's points: what they say when asked, and how lost measurements show."""

from collections.abc import Iterable, Sequence
from typing import Literal

from clusterbench.report.charts import Band, Colour, Layer, Mark, Shape, thinned
from clusterbench.report.figures.axes import metric_axis
from clusterbench.report.points import Points
from clusterbench.run_results.model import Measurement
from clusterbench.stats.series import Series
from clusterbench.stats.summaries import Summary, missed_limits
from clusterbench.wording import counted, hostlist, labelled, percent, quantity, stretch

MOST_MARKS = 2000  # in a layer
Placed = tuple[float, Summary]  # where a point lies on the other axis


class PointMarks:
    """Values run along `side`."""

    def __init__(self, summaries: Sequence[Summary], points: Points, side: Literal["x", "y"] = "y") -> None:
        self.points, self.side = points, side
        self._told: dict[Series, tuple[str, list[str]]] = {}  # A point may stand in several charts.
        self.measured = [each for each in summaries if each.series.values]
        self.metric = self.measured[0].series.metric
        self.axis, self.divisor = metric_axis(self.metric, [each.median or 0 for each in self.measured])
        if self.axis.kind == "log" and min(min(each.series.values) for each in self.measured) <= 0:
            self.axis = self.axis._replace(kind="number")

    def at(self, place: float, value: float | None, text: str = "") -> Mark:
        value = self._scaled(value)
        return Mark(place, value, text) if self.side == "y" else Mark(value, place, text)

    def mark(self, place: float, summary: Summary, whiskers: bool = True) -> Mark:
        if summary.series not in self._told:
            self._told[summary.series] = self.describe(summary), self.samples(summary.series)
        text, details = self._told[summary.series]
        low, high = map(self._scaled, (summary.low, summary.high) if whiskers else (None, None))
        return self.at(place, summary.median, text)._replace(
            low=low, high=high, is_range=summary.is_range, details=details
        )

    def layer(self, name: str, placed: Sequence[Placed], colour: Colour, shape: Shape, whiskers: bool = True) -> Layer:
        """Thinned here, since wording 100,000 marks would take seconds."""
        kept = thinned(placed, MOST_MARKS, lambda each: each[1].median)
        marks = [self.mark(place, summary, whiskers) for place, summary in kept]
        return Layer(name, marks, colour, shape, left_out=len(placed) - len(kept))

    def troubles(self, placed: Iterable[Placed]) -> list[Layer]:
        """Crosses for the points without a value, and rings around those that lost some."""
        failed, invalid, short = [], [], []
        for place, summary in placed:
            if self.points.is_invalid(summary.series):
                invalid.append((place, summary))
            elif not summary.series.values:
                failed.append((place, summary))
            elif len(summary.series.values) < summary.series.planned and self.points.losses(summary.series):
                short.append(self.at(place, summary.median))
        return [
            self.layer("invalid", invalid, "quiet", "cross"),
            self.layer("no value: failed or missing", failed, "bad", "cross"),
            Layer("some samples failed or are missing", short, "bad", "ring"),
        ]

    def limits(self) -> list[Band]:
        """The metric's `min` and `max`, where all the points have the same."""
        metrics = {each.series.metric for each in self.measured}
        sides = {"minimum": {each.min for each in metrics}, "maximum": {each.max for each in metrics}}
        return [
            Band(self.side, limit / self.divisor, limit / self.divisor, name, "bad")
            for name, limits in sides.items()
            for limit in limits
            if len(limits) == 1 and limit is not None and (limit > 0 or self.axis.kind != "log")
        ]

    def caption(self, whiskers: bool = True) -> str:
        kinds = {each.is_range for each in self.measured if len(each.series.values) > 1}
        if not kinds:
            return "One sample a point."
        bars = {
            False: "solid bars are 95% intervals",
            True: "dotted bars are ranges, of too few samples for an interval",
        }
        explained = [bars[kind] for kind in sorted(kinds) if whiskers]
        return f"{'; '.join(['Medians', *explained])}. Choose a point to list its samples."

    def describe(self, summary: Summary) -> str:
        series, unit = summary.series, summary.series.metric.unit
        lines = [labelled(series.labels) or series.benchmark]
        lines.append(f"{series.metric.name}: {quantity(summary.median, unit) or 'no value'}")
        if len(series.values) > 1:
            kind = "range" if summary.is_range else "95% interval"
            lines.append(f"{kind} {stretch(summary.low, summary.high, unit)}, {counted(len(series.values), 'sample')}")
        lines += [limit.text for limit in missed_limits([series])]
        lines.append("invalid" if self.points.is_invalid(series) else self.points.shortfall(series))
        return "\n".join(filter(None, lines))

    def samples(self, series: Series) -> list[str]:
        told = [(source, quantity(value, series.metric.unit)) for source, value in series.samples()]
        told += [(each, each.reason or each.status) for each in self.points.losses(series) if not each.values]
        return [sample_line(what, each) for each, what in told]

    def _scaled(self, value: float | None) -> float | None:
        return None if value is None else value / self.divisor


def sample_line(what: str, measurement: Measurement) -> str:
    """As in `21 GB/s (repeat 0, node1)`."""
    place = " and ".join(measurement.pair) if measurement.pair else hostlist(measurement.nodes) or "no node"
    return f"{what} (repeat {measurement.repeat}, {place})"


def cell_labels(speed: float | None, word: str) -> tuple[str, str, str]:
    """For a cell of a grid. `word` is for one without a speed."""
    if speed is None:
        sign = {"ok": "✓", "slow": "▼", "failed": "✖"}.get(word, "?")
        return word, sign, sign
    whole = f"{round(speed * 100):+}".replace("+0", "0")
    return percent(speed), f"{whole}%", whole
