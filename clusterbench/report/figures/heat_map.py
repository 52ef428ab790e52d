"""Node by benchmark: how far each is ahead of like hardware, or behind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgba

from clusterbench.analysis.findings import Findings
from clusterbench.analysis.nodes.scores import Score
from clusterbench.analysis.wording import counted, natural, percent
from clusterbench.report.figures import canvas
from clusterbench.report.outline import Figure

SPAN = 0.15  # A node this much faster or slower than its peers gets the darkest colour.
SHADES = LinearSegmentedColormap.from_list(
    "speed", [(0, "#b2182b"), (0.33, "#f4a582"), (0.44, "#f6f7f8"), (0.56, "#f6f7f8"), (1, "#4393c3")]
)
STATES = {"failed": "#39424e", "untested": "#c9ced6"}
MOST_NODES, MOST_COLUMNS, MOST_BANDS = 24, 20, 900
LEGEND = [
    *((to_hex(SHADES(0.5 + speed / SPAN / 2)), f"{speed:+.0%}") for speed in (-SPAN, -0.05, 0.05, SPAN)),
    (STATES["failed"], "failed"),
    (STATES["untested"], "no score"),
]

Cell = Score | str  # a score, or one of STATES
Grid = dict[str, dict[str, Cell]]  # by column, and then by node


def heat_maps(findings: Findings) -> Iterator[canvas.Plot]:
    if not findings.scores:
        return
    grid = _cells(findings)
    caption = "Speed beside the median of like hardware, in the worst slot."
    if len(grid) > MOST_COLUMNS:
        caption += f" Only the {MOST_COLUMNS} with the worst results of {counted(len(grid), 'benchmark')} are shown."
        worst = sorted(grid, key=lambda column: min(map(_speed, grid[column].values())))[:MOST_COLUMNS]
        grid = {column: cells for column, cells in grid.items() if column in worst}
    nodes = [each.node for each in findings.nodes]
    if len(nodes) > MOST_NODES:
        yield partial(_fleet, sorted(nodes, key=natural), set(findings.suspects), grid, caption)
        yield partial(_close_up, f"The {MOST_NODES // 2} worst nodes", nodes[: MOST_NODES // 2], grid, caption)
    else:
        yield partial(_close_up, "Node by benchmark", sorted(nodes, key=natural), grid, caption)


def _cells(findings: Findings) -> Grid:
    metrics: dict[str, dict[str, None]] = defaultdict(dict)
    for score in findings.scores:
        metrics[score.benchmark][score.metric] = None

    def column(benchmark: str, metric: str) -> str:
        return f"{benchmark} {metric}" if len(metrics[benchmark]) > 1 else benchmark

    cells: Grid = defaultdict(dict)
    for score in sorted(findings.scores, key=lambda score: (score.slow, -score.speed)):
        cells[column(score.benchmark, score.metric)][score.node] = score
    for failure in findings.failures:
        for each in failure.measurements if failure.status != "missing" else ():
            for metric in metrics.setdefault(each.benchmark, {"": None}):
                cells[column(each.benchmark, metric)][each.node] = "failed"
    columns = (column(benchmark, metric) for benchmark, names in metrics.items() for metric in names)
    return {name: cells[name] for name in columns}


def _speed(cell: Cell) -> float:
    """For ranking, a failure counts as slower than any score, and a missing score as slightly slow."""
    return cell.speed if isinstance(cell, Score) else -2 if cell == "failed" else -0.05


def _paint(axes: Axes, cells: Sequence[Sequence[Cell]], width: int) -> None:
    pixels = np.asarray(SHADES([[0.5 + _speed(cell) / SPAN / 2 for cell in row] for row in cells]))
    for state, colour in STATES.items():
        pixels[np.array([[cell == state for cell in row] for row in cells])] = to_rgba(colour)
    axes.imshow(pixels, aspect="auto", interpolation="none", extent=(-0.5, width - 0.5, len(cells) - 0.5, -0.5))
    axes.grid(False)
    axes.spines[:].set_visible(False)


def _fleet(nodes: list[str], suspects: set[str], grid: Grid, caption: str, _width: float) -> Figure:
    axes = canvas.rows_frame(list(grid), canvas.FULL, bottom=0.35)
    # A band narrower than a pixel could vanish, so in a very large fleet neighbours share one and the worst shows.
    step = -(-len(nodes) // MOST_BANDS)
    bands = [nodes[start : start + step] for start in range(0, len(nodes), step)]
    cells = [[min((own.get(node, "untested") for node in band), key=_speed) for band in bands] for own in grid.values()]
    _paint(axes, cells, len(nodes))
    marked = [index for index, node in enumerate(nodes) if node in suspects]
    axes.plot(marked, [-0.75] * len(marked), "v", color=canvas.BAD, ms=6, clip_on=False, scalex=False, scaley=False)
    ticks = range(len(nodes) // 16, len(nodes), -(-len(nodes) // 8))
    axes.set_xticks(ticks, [canvas.shorten(nodes[tick], 14) for tick in ticks])
    return canvas.finish(axes, f"All {counted(len(nodes), 'node')}", f"{caption} Triangles mark suspects.", LEGEND)


def _close_up(title: str, nodes: list[str], grid: Grid, caption: str, width: float) -> Figure:
    width = canvas.FULL if len(grid) > 4 else width
    labels = [canvas.shorten(column, 24) for column in grid]
    tilted = canvas.label_margin(labels) * len(labels) > width - 0.5
    bottom = 0.2 + canvas.label_margin(labels) / 2 if tilted else 0.35
    axes = canvas.rows_frame(nodes, width, row=0.3, bottom=bottom)
    cells = [[own.get(node, "untested") for own in grid.values()] for node in nodes]
    _paint(axes, cells, len(grid))
    axes.set_xticks(range(len(labels)), labels, rotation=30 if tilted else 0, ha="right" if tilted else "center")
    slotted = len(grid) <= 8 and any(isinstance(cell, Score) and cell.slot for row in cells for cell in row)
    for y, row in enumerate(cells):
        for x, cell in enumerate(row):
            slow = isinstance(cell, Score) and cell.slow
            text = percent(cell.speed) if isinstance(cell, Score) else cell.replace("untested", "no score")
            if slotted and isinstance(cell, Score) and cell.slow:
                text += f" slot {cell.slot}"
            colour = "white" if _speed(cell) < -0.1 else canvas.INK
            axes.text(x, y, text, ha="center", va="center", size=8, color=colour, weight="bold" if slow else "normal")
    return canvas.finish(axes, title, f"{caption} Bold is slow.", LEGEND)
