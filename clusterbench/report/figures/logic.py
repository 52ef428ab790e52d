"""A Tensile logic file's best efficiency by size, and which kernel wins where."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from clusterbench.analysis.wording import counted
from clusterbench.report.figures import canvas
from clusterbench.report.outline import Figure
from clusterbench.run_results.model import LogicSummary

MOST_KERNELS = 5


def logic(outputs: Sequence[LogicSummary]) -> Iterator[canvas.Plot]:
    return (partial(_draw, output) for output in outputs if output.best)


def _draw(output: LogicSummary, _width: float) -> Figure:
    axes = canvas.frame(canvas.FULL)
    wins = Counter(kernel for _, _, kernel in output.best)
    colours = dict(zip((kernel for kernel, _ in wins.most_common(MOST_KERNELS)), canvas.PALETTE, strict=False))
    dots = [(_volume(size), efficiency, colours.get(kernel, canvas.QUIET)) for size, efficiency, kernel in output.best]
    crowded = len(dots) > canvas.MOST_SHAPES
    for colour in (canvas.QUIET, *colours.values()):
        if own := [(volume, efficiency) for volume, efficiency, its in dots if its == colour]:
            volumes, efficiencies = zip(*own, strict=True)
            axes.plot(volumes, efficiencies, "o", color=colour, ms=3 if crowded else 5, mew=0, rasterized=crowded)
    canvas.scale(axes, "x", "m x n x batch x k", canvas.suits_log([volume for volume, _, _ in dots]))
    axes.set_ylim(0, max(efficiency for _, efficiency, _ in dots) * 1.08 or 1)
    canvas.scale(axes, "y", "efficiency", log=False)
    legend = [(colour, f"{kernel} ({counted(wins[kernel], 'size')})") for kernel, colour in colours.items()]
    if others := len(wins) - len(colours):
        legend.append((canvas.QUIET, counted(others, "other kernel")))
    return canvas.finish(axes, output.file, "The best efficiency at each size, coloured by its kernel.", legend)


def _volume(size: tuple[int, ...]) -> float:
    """Of eight or more numbers, the last four are leading dimensions."""
    return float(math.prod(size[:-4] if len(size) >= 8 else size))
