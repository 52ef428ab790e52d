"""Speed-up and efficiency against the number of cores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from clusterbench.analysis.scaling import Scaling, Step
from clusterbench.analysis.wording import labelled, quantity
from clusterbench.report.charts import LOOKS, Axis, Chart, Layer, Mark
from clusterbench.report.figures.axes import swept_axis


def scaling(studies: Sequence[Scaling]) -> Iterator[Chart]:
    groups: dict[str, list[Scaling]] = defaultdict(list)
    gating = [study for study in studies if study.steps[0].summary.series.metric.gates]
    for study in gating or studies:
        series = study.steps[0].summary.series
        groups[f"{series.benchmark} {series.metric.name}"].append(study)
    for name, group in groups.items():
        yield from (_chart(name, group, efficiency) for efficiency in (False, True))


def _chart(name: str, studies: list[Scaling], efficiency: bool) -> Chart:
    shown = studies[: len(LOOKS)]
    sizes = {step.size for study in shown for step in study.steps}
    ideals, layers = [], []
    for study, (colour, shape) in zip(shown, LOOKS, strict=False):
        ideal = [Mark(step.size, 1 if efficiency else step.scale) for step in study.steps]
        ideals.append(Layer("ideal", ideal, "quiet", "none", "dashed"))
        marks = [Mark(step.size, step.efficiency if efficiency else step.speed_up, _text(step)) for step in study.steps]
        own = {step.size for step in study.steps}
        gaps = [Mark(size, None) for size in sizes - own]
        line = sorted([*marks, *gaps], key=lambda mark: mark.x or 0)
        is_line = len(own) == len(marks)  # Two shapes of one size lie on no line.
        layers.append(Layer(labelled(study.shared), line, colour, shape, "solid" if is_line else "none"))
    cores = swept_axis("cores", sizes)
    if efficiency:
        height = Axis("efficiency", "percent", from_zero=True)
    else:
        height = Axis("speed-up", cores.kind, from_zero=cores.kind != "log")
    caption = "Ratios of medians, whose intervals are in the summary."
    if len(studies) > len(shown):
        caption += f" {len(shown)} of {len(studies):,} lines are shown."
    return Chart(f"{height.title.capitalize()} of {name}", cores, height, [*ideals, *layers], caption=caption)


def _text(step: Step) -> str:
    series = step.summary.series
    return (
        f"{labelled(series.labels)}\n{series.metric.name}: {quantity(step.summary.median, series.metric.unit)}\n"
        f"speed-up {step.speed_up:.2f}, efficiency {step.efficiency:.0%}"
    )
