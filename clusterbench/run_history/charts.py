"""A series through time, with its levels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from clusterbench.report.charts import Axis, Band, Chart, Colour, Layer, Mark
from clusterbench.report.figures.axes import metric_axis
from clusterbench.run_history.headline import size
from clusterbench.run_history.runs import Run
from clusterbench.run_history.signals import Signal
from clusterbench.run_history.trends import Trend
from clusterbench.stats.node_scores import grouped
from clusterbench.wording import counted, quantity, stretch

SHIFT_COLOURS: dict[str, Colour] = {"open": "bad", "tolerated": "unclear", "better": "good"}


def _details(signal: Signal, runs: Sequence[Run]) -> Iterator[list[str]]:
    """Of each run's mark."""
    track, unit = signal.track, signal.series.metric.unit
    for place in track.runs.searchsorted(signal.runs).tolist():
        run, (median, low, high, count) = runs[track.runs[place]], track.figures[place].tolist()
        samples, own_unit = run.samples.of(track.rows[place])
        lines = [f"median {quantity(median, unit)}; interval or range {stretch(low, high, unit)}"] if count > 1 else []
        for node, own in grouped(samples, itemgetter(0)).items():
            lines.append(f"{', '.join(quantity(value, own_unit) for _, value in own)} on {node}")
        rest = f", which has {int(count) - len(samples):,} more" if count > len(samples) else ""
        yield [*lines, f"from {run.source.name}{rest}"]


def trend_chart(trend: Trend, runs: Sequence[Run]) -> Chart:
    series, signal, values = trend.series, trend.signal, trend.signal.values.tolist()
    axis, divisor = metric_axis(replace(series.metric, unit=signal.unit), values)
    own = [runs[position] for position in signal.runs]
    layer, noun = ("a run's ratio", "pair") if signal.basis == "pairs" else ("a run's median", "sample")
    marks = [
        Mark(run.started, value / divisor, f"{run.title}\n{quantity(value, signal.unit)}, {counted(samples, noun)}")
        for run, value, samples in zip(own, values, signal.samples, strict=True)
    ]
    marks = [mark._replace(details=lines) for mark, lines in zip(marks, _details(signal, runs), strict=True)]
    levels = [
        mark
        for start, end, first, last in trend.levels
        for mark in (Mark(own[start].started, first / divisor), Mark(own[end - 1].started, last / divisor))
    ]
    layers = [
        Layer(layer, marks, shape="speck"),
        Layer("level", levels, "slate", "none", "solid"),
        Layer("suspect", marks[-1:] if trend.suspect else [], "unclear", "ring"),
    ]
    bands = [Band("x", runs[run].started, runs[run].started, "new baseline", "blue") for run in signal.replacements]
    for shift in trend.shifts:
        name = " ".join(filter(None, [shift.kind, size(shift.change), shift.state if trend.gates else ""]))
        colour = SHIFT_COLOURS.get(shift.state or shift.verdict, "quiet") if trend.gates else "quiet"
        bands.append(Band("x", runs[shift.first_run].started, runs[shift.first_run].started, name, colour))
    if trend.has_band:
        bands.append(Band("y", trend.band[0] / divisor, trend.band[1] / divisor, "band of the present level"))
    # Not from zero, where a step of 5% would hardly show. The band keeps noise from looking like a trend.
    axes = Axis("started (UTC)", "date"), axis._replace(from_zero=False)
    caption = f"{size(trend.loss)} beside its best earlier level." if trend.loss else ""
    if signal.basis == "baseline":
        caption = f"{caption} This is the baseline, which fails nothing.".strip()
    return Chart(f"{series.metric.name} in {series.point}", *axes, layers, bands, caption)
