"""A Tensile logic file's best efficiency by size, and which kernel wins where."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from clusterbench.report.charts import LINE_STYLES, Axis, Chart, Layer, Mark
from clusterbench.report.figures.axes import suits_log
from clusterbench.run_results.model import LogicSummary
from clusterbench.wording import counted, number

MOST_KERNELS = 5


def logic_charts(outputs: Sequence[LogicSummary]) -> Iterator[Chart]:
    return (_chart(output) for output in outputs if output.best)


def _chart(output: LogicSummary) -> Chart:
    wins = Counter(kernel for _, _, kernel in output.best)
    named = dict(wins.most_common(MOST_KERNELS))
    marks = defaultdict(list)
    for size, efficiency, kernel in sorted(output.best, key=lambda each: _volume(each[0])):
        text = f"{' x '.join(map(str, size))}\nefficiency: {number(efficiency)}\n{kernel}"
        marks[kernel if kernel in named else None].append(Mark(_volume(size), efficiency, text))
    layers = [Layer(counted(len(wins) - len(named), "other kernel"), marks[None], "quiet", "speck")]
    layers += [
        Layer(f"{kernel} ({counted(count, 'size')})", marks[kernel], *look)
        for (kernel, count), look in zip(named.items(), LINE_STYLES, strict=False)
    ]
    volume = Axis("m x n x batch x k", "log" if suits_log([_volume(each[0]) for each in output.best]) else "number")
    caption = "The best efficiency at each size, coloured by its kernel."
    return Chart(output.file, volume, Axis("efficiency", from_zero=True), layers, caption=caption, wide=True)


def _volume(size: tuple[int, ...]) -> float:
    """Of eight or more numbers, the last four are leading dimensions."""
    return float(math.prod(size[:-4] if len(size) >= 8 else size))
