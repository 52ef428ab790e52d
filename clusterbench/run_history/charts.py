"""A series through time, with its levels."""

from collections.abc import Sequence

from clusterbench.report.charts import Axis, Band, Chart, Colour, Layer, Mark
from clusterbench.report.figures.axes import metric_axis
from clusterbench.run_history.findings import size
from clusterbench.run_history.runs import Run
from clusterbench.run_history.trends import RUNS_FOR_A_BAND, Trend
from clusterbench.wording import counted, quantity

SHIFT_COLOURS: dict[str, Colour] = {"open": "bad", "better": "good"}


def trend_chart(trend: Trend, runs: Sequence[Run]) -> Chart:
    series, unit = trend.series, trend.series.metric.unit
    axis, divisor = metric_axis(series.metric, trend.track.medians.tolist())
    own = [runs[position] for position in trend.track.runs]
    marks = [
        Mark(run.started, median / divisor, f"{run.title}\n{quantity(median, unit)}, {counted(int(samples), 'sample')}")
        for run, (median, _, _, samples) in zip(own, trend.track.figures.tolist(), strict=True)
    ]
    levels = [
        mark
        for start, end, first, last in trend.levels
        for mark in (Mark(own[start].started, first / divisor), Mark(own[end - 1].started, last / divisor))
    ]
    layers = [
        Layer("a run's median", marks, shape="speck"),
        Layer("level", levels, "slate", "none", "solid"),
        Layer("suspect", marks[-1:] if trend.suspect else [], "unclear", "ring"),
    ]
    bands = []
    for shift in trend.shifts:
        name = " ".join(filter(None, [shift.kind, size(shift.change), shift.state]))
        colour = SHIFT_COLOURS.get(shift.state or shift.verdict, "quiet") if trend.gates else "quiet"
        bands.append(Band("x", runs[shift.first_run].started, runs[shift.first_run].started, name, colour))
    if len(own) >= RUNS_FOR_A_BAND:
        bands.append(Band("y", trend.band[0] / divisor, trend.band[1] / divisor, "band of the present level"))
    # Not from zero, where a step of 5% would hardly show. The band keeps noise from looking like a trend.
    axes = Axis("started (UTC)", "date"), axis._replace(from_zero=False)
    caption = f"{size(trend.loss)} beside its best earlier level." if trend.loss else ""
    return Chart(f"{series.metric.name} in {series.point}", *axes, layers, bands, caption)
