"""Speed-up and efficiency against the number of cores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from clusterbench.report.charts import LINE_STYLES, Axis, Chart, Layer, Mark
from clusterbench.report.figures.axes import swept_axis
from clusterbench.report.points import Points
from clusterbench.stats.scaling import Scaling, Step, cores_of
from clusterbench.wording import labelled, quantity


def scaling_charts(studies: Sequence[Scaling], points: Points) -> Iterator[Chart]:
    groups: dict[str, list[Scaling]] = defaultdict(list)
    gating = [study for study in studies if study.steps[0].summary.series.metric.is_primary]
    for study in gating or studies:
        series = study.steps[0].summary.series
        groups[f"{series.benchmark} {series.metric.name}"].append(study)
    for name, group in groups.items():
        yield from (_chart(name, group, points, efficiency) for efficiency in (False, True))


def _chart(name: str, studies: list[Scaling], points: Points, efficiency: bool) -> Chart:
    shown = studies[: len(LINE_STYLES)]
    sizes = {step.size for study in shown for step in study.steps}
    ideals, layers, crosses = [], [], []
    for study, (colour, shape) in zip(shown, LINE_STYLES, strict=False):
        ideal = [Mark(step.size, 1 if efficiency else step.scale) for step in study.steps]
        ideals.append(Layer("ideal", ideal, "quiet", "none", "dashed"))
        marks = [Mark(step.size, step.efficiency if efficiency else step.speed_up, _text(step)) for step in study.steps]
        own = {step.size for step in study.steps}
        lost = [mark for mark in _lost(study, points) if mark.x not in own]
        crosses += lost
        gaps = [Mark(size, None) for size in {*sizes, *(mark.x for mark in lost)} - own]
        line = sorted([*marks, *gaps], key=lambda mark: mark.x or 0)
        is_line = len(own) == len(marks)  # Two shapes of one size lie on no line.
        layers.append(Layer(labelled(study.shared), line, colour, shape, "solid" if is_line else "none"))
    layers.append(Layer("no value: failed or missing", crosses, "bad", "cross"))
    cores = swept_axis("cores", sizes | {mark.x for mark in crosses if mark.x})
    if efficiency:
        height = Axis("efficiency", "percent", from_zero=True)
    else:
        height = Axis("speed-up", cores.kind, from_zero=cores.kind != "log")
    caption = "Ratios of medians, whose intervals are in the summary."
    if len(studies) > len(shown):
        caption += f" {len(shown)} of {len(studies):,} lines are shown."
    return Chart(f"{height.title.capitalize()} of {name}", cores, height, [*ideals, *layers], caption=caption)


def _lost(study: Scaling, points: Points) -> Iterator[Mark]:
    """The points that would have been on the study's line."""
    for first, *_ in points.lost.values():
        is_shared = all(first.parameters.get(name, value) == value for name, value in study.shared)
        if first.benchmark == study.steps[0].summary.series.benchmark and is_shared:
            cores = cores_of(study.parameters, first.parameters, first)
            if cores > 0:
                yield Mark(cores, None, f"{labelled(first.parameters.items())}\n{first.reason or first.status}")


def _text(step: Step) -> str:
    series = step.summary.series
    return (
        f"{labelled(series.labels)}\n{series.metric.name}: {quantity(step.summary.median, series.metric.unit)}\n"
        f"speed-up {step.speed_up:.2f}, efficiency {step.efficiency:.0%}"
    )
