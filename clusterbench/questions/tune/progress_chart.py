"""How a search went: each point as it was tried, and the best so far."""

from collections import defaultdict

from clusterbench.questions.tune.winners import SearchResult, TriedPoint
from clusterbench.report.charts import Axis, Band, Chart, Layer, Mark
from clusterbench.report.figures.axes import metric_axis
from clusterbench.report.figures.marks import sample_line
from clusterbench.wording import quantity

CAPTION = "Each point was tried once, so the best of them flatters. The winner's own value comes from fresh runs."


def progress_chart(title: str, search: SearchResult) -> Chart:
    """Of a search in which some trial has a value."""
    axis, divisor = metric_axis(search.metric, [trial.value for trial in search.trials if trial.value is not None])
    better = max if search.metric.better == "higher" else min
    marks: dict[str, list[Mark]] = defaultdict(list)
    best = None
    for place, trial in enumerate(search.trials, 1):
        value = None if trial.value is None else trial.value / divisor
        marks[_kind(search, trial)].append(
            Mark(place, value, f"{place}: {_text(search, trial)}", details=_samples(search, trial))
        )
        if value is not None and (best is None or better(best, value) != best):
            best = value
            marks["best"].append(Mark(place, best))
    layers = [
        Layer("tried", marks["tried"], "blue", "speck"),
        Layer("best so far", [*marks["best"], Mark(len(search.trials), best)], "slate", "none", "steps"),
        Layer("invalid", marks["invalid"], "quiet", "cross"),
        Layer("failed, or missed a limit", marks["lost"], "bad", "cross"),
        Layer(
            "winner" if search.summary else "leader", marks["winner"], "good" if search.summary else "unclear", "star"
        ),
    ]
    bands = []
    if search.default and (default := search.default.base_median) is not None:
        bands.append(Band("y", default / divisor, default / divisor, "the default"))
    return Chart(title, Axis("points tried", from_zero=True), axis, layers, bands, CAPTION)


def _kind(search: SearchResult, trial: TriedPoint) -> str:
    status = trial.measurement.status
    if trial.value is None:
        return status if status in ("invalid", "missing") else "lost"
    return "winner" if trial.measurement.parameters == search.winner else "tried"


def _samples(search: SearchResult, trial: TriedPoint) -> list[str]:
    """Its trial, and the fresh runs of a winner or a tie."""
    unit, run = search.metric.unit, trial.measurement
    fresh = [
        each.series for each in (search.summary, *search.tied) if each and each.series.parameters == run.parameters
    ]
    return [
        sample_line(f"trial: {quantity(trial.value, unit) or trial.fault}", run),
        *(sample_line(f"fresh: {quantity(value, unit)}", source) for own in fresh for source, value in own.samples()),
    ]


def _text(search: SearchResult, trial: TriedPoint) -> str:
    outcome = f"{search.metric.name}: {quantity(trial.value, search.metric.unit)}"
    if trial.value is None:
        outcome = trial.measurement.reason or trial.fault
    return f"{search.choice(trial.measurement.parameters)}\n{outcome}"
