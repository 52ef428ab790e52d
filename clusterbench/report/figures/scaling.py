"""Speed-up and efficiency against the number of cores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib import ticker

from clusterbench.analysis.scaling import Scaling, Step
from clusterbench.analysis.wording import labelled
from clusterbench.report.figures import canvas
from clusterbench.report.figures.canvas import PALETTE
from clusterbench.report.outline import Figure


def scaling(studies: Sequence[Scaling]) -> Iterator[canvas.Plot]:
    groups: dict[str, list[Scaling]] = defaultdict(list)
    gating = [study for study in studies if study.steps[0].summary.series.metric.gates]
    for study in gating or studies:
        series = study.steps[0].summary.series
        groups[f"{series.benchmark} {series.metric.name}"].append(study)
    for name, group in groups.items():
        yield from (partial(_draw, name, group, efficiency) for efficiency in (False, True))


def _draw(name: str, studies: list[Scaling], efficiency: bool, width: float) -> Figure:
    axes = canvas.frame(width)
    shown = studies[: len(PALETTE)]

    def height(step: Step, speed_up: float) -> float:
        return speed_up / step.scale if efficiency else speed_up

    for colour, study in zip(PALETTE, shown, strict=False):
        sizes = [step.size for step in study.steps]
        ideal = [height(step, step.scale) for step in study.steps]
        axes.plot(sizes, ideal, color=canvas.QUIET, linestyle="dashed", lw=1)
        style = "o-" if len(set(sizes)) == len(sizes) else "o"  # Two shapes of one size lie on no line.
        axes.plot(sizes, [height(step, step.speed_up) for step in study.steps], style, color=colour, ms=4, lw=1.3)
    sizes = sorted({step.size for study in shown for step in study.steps})
    log = canvas.suits_log(sizes)
    canvas.scale(axes, "x", "cores", log, sizes)
    if efficiency or not log:
        axes.set_ylim(0, axes.yaxis.get_data_interval()[1] * 1.08)
    canvas.scale(axes, "y", "efficiency" if efficiency else "speed-up", log and not efficiency)
    if efficiency:
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, 0))
    caption = "Ratios of medians, whose intervals are in the summary. The dashed line is ideal."
    if len(studies) > len(shown):
        caption += f" {len(shown)} of {len(studies):,} lines are shown."
    legend = [(colour, labelled(study.shared)) for colour, study in zip(PALETTE, shown, strict=False) if study.shared]
    return canvas.finish(axes, f"{'Efficiency' if efficiency else 'Speed-up'} of {name}", caption, legend)
