"""Node by benchmark: how far each is ahead of like hardware, or behind."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from clusterbench.questions.nodes.verdicts import NodeVerdict
from clusterbench.report.charts import Axis, Chart, Colour, Layer, Mark
from clusterbench.report.figures.marks import cell_labels
from clusterbench.run_results.model import Measurement, RunResults
from clusterbench.stats.node_scores import FLOOR, Score
from clusterbench.wording import counted, natural, percent

# The worst first.
COLOURS: dict[str, Colour] = {
    "slow or failed": "bad",
    "behind, but within the spread": "unclear",
    "no score": "quiet",
    f"within ±{FLOOR:.0%}": "faint",
    "ahead": "pale-blue",
}
BAD, BEHIND, UNSCORED, ALIKE, AHEAD = COLOURS
MOST_NODES, MOST_COLUMNS, MOST_BANDS = 24, 20, 130

Cell = Score | str  # a score, "failed" or "no score"
Grid = dict[str, dict[str, Cell]]  # by column, and then by node


def heat_maps(verdicts: Sequence[NodeVerdict], scores: Sequence[Score], fleet: RunResults) -> Iterator[Chart]:
    if not scores:
        return
    grid = _cells(scores, fleet.measurements)
    caption = "Speed beside the median of like hardware, in percent, in the worst slot."
    if len(grid) > MOST_COLUMNS:
        caption += f" Only the {MOST_COLUMNS} with the worst results of {counted(len(grid), 'benchmark')} are shown."
        worst = sorted(grid, key=lambda column: min(map(_worst_first, grid[column].values())))[:MOST_COLUMNS]
        grid = {column: cells for column, cells in grid.items() if column in worst}
    nodes = [each.node for each in verdicts]
    if len(nodes) > MOST_NODES:
        yield _close_up(f"The {MOST_NODES // 2} worst nodes", nodes[: MOST_NODES // 2], grid, caption)
        yield _fleet(sorted(nodes, key=natural), grid, caption)
    else:
        yield _close_up("Node by benchmark", sorted(nodes, key=natural), grid, caption)


def _cells(scores: Sequence[Score], measurements: Sequence[Measurement]) -> Grid:
    metrics: dict[str, dict[str, None]] = defaultdict(dict)
    for score in scores:
        metrics[score.benchmark][score.metric] = None

    def column(benchmark: str, metric: str) -> str:
        return f"{benchmark} {metric}" if len(metrics[benchmark]) > 1 else benchmark

    cells: Grid = defaultdict(dict)
    for score in sorted(scores, key=lambda score: (score.slow, -score.speed)):
        cells[column(score.benchmark, score.metric)][score.node] = score
    for each in (each for each in measurements if each.has_failed):
        for metric in metrics.setdefault(each.benchmark, {"": None}):
            cells[column(each.benchmark, metric)][each.node] = "failed"
    columns = (column(benchmark, metric) for benchmark, names in metrics.items() for metric in names)
    return {name: cells[name] for name in columns}


def _kind(cell: Cell) -> str:
    if not isinstance(cell, Score):
        return BAD if cell == "failed" else UNSCORED
    return BAD if cell.slow else BEHIND if cell.speed < -FLOOR else AHEAD if cell.speed > FLOOR else ALIKE


def _worst_first(cell: Cell) -> tuple[int, float]:
    return list(COLOURS).index(_kind(cell)), cell.speed if isinstance(cell, Score) else -1


def _text(node: str, column: str, cell: Cell) -> str:
    if not isinstance(cell, Score):
        return f"{node}\n{column}: {cell}"
    slot = "" if cell.slot is None else f", slot {cell.slot}"
    return f"{node}{slot}\n{column}: {percent(cell.speed)}{', slow' if cell.slow else ''}"


def _layers(marks: dict[str, list[Mark]]) -> list[Layer]:
    return [Layer(kind, marks[kind], colour, "bar", thickness=0.9) for kind, colour in COLOURS.items()]


def _fleet(nodes: list[str], grid: Grid, caption: str) -> Chart:
    # A band narrower than a pixel could vanish, so in a large fleet neighbours share one and the worst shows.
    step = math.ceil(len(nodes) / MOST_BANDS)
    marks = defaultdict(list)
    for row, (column, cells) in enumerate(grid.items()):
        for start in range(0, len(nodes), step):
            band = nodes[start : start + step]
            node = min(band, key=lambda node: _worst_first(cells.get(node, UNSCORED)))
            cell = cells.get(node, UNSCORED)
            marks[_kind(cell)].append(Mark(start, row, _text(node, column, cell), start - 0.5, start + len(band) - 0.5))
    if step > 1:
        caption += f" Each cell shows the worst of {step} neighbours."
    title = f"All {counted(len(nodes), 'node')}"
    return Chart(title, Axis(labels=nodes), Axis(labels=list(grid)), _layers(marks), caption=caption, wide=True)


def _close_up(title: str, nodes: list[str], grid: Grid, caption: str) -> Chart:
    marks = defaultdict(list)
    for row, node in enumerate(nodes):
        for place, (column, cells) in enumerate(grid.items()):
            cell = cells.get(node, UNSCORED)
            labels = cell_labels(cell.speed, "") if isinstance(cell, Score) else cell_labels(None, cell)
            text = _text(node, column, cell)
            marks[_kind(cell)].append(Mark(place, row, text, place - 0.49, place + 0.49, labels=labels))
    return Chart(title, Axis(labels=list(grid)), Axis(labels=nodes), _layers(marks), caption=caption, wide=True)
