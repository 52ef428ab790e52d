"""When each node ran what."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray

from clusterbench.analysis.wording import duration, natural
from clusterbench.report.figures import canvas
from clusterbench.report.outline import Figure
from clusterbench.run_results.model import RunResults

# Later ones cover earlier ones, so that no failure hides behind a success.
IDLE, EVEN, ODD, INTERRUPTED, FAILED = range(5)
COLOURS = ("#ffffff", "#2f83b9", "#8cbfdf", canvas.UNCLEAR, canvas.BAD)
COLUMNS, MOST_LANES, MOST_LABELS = 900, 400, 24
UNITS = ((2 * 86400, 86400, "days"), (2 * 3600, 3600, "hours"), (120, 60, "minutes"), (0, 1, "seconds"))
LONG_PAUSE = 1800  # Seconds. A longer pause, as between two deploys, is cut out, or it would dwarf the bars.


class Bar(NamedTuple):
    start: float
    seconds: float
    node: str
    slot: int
    task: str
    status: str


def timeline(collected: RunResults) -> Iterator[canvas.Plot]:
    bars = [
        Bar(one.started, one.seconds or 0, one.node, one.slot, each.task, (each if one is each.counted else one).status)
        for each in collected.measurements
        for one in each.attempts
        if one.started
    ]
    if bars:
        yield partial(_draw, sorted(bars))


def _draw(bars: list[Bar], _width: float) -> Figure:
    """Painted pixel by pixel: its size and cost then depend on the page, and not on the run."""
    nodes = sorted({bar.node for bar in bars}, key=natural)
    starts, cuts, span = _without_pauses(bars)
    pixels = _paint(bars, starts, nodes, span)
    step = -(-len(nodes) // MOST_LABELS)
    labels = [canvas.shorten(node, 24) for node in nodes[::step]]
    axes = canvas.frame(canvas.FULL, min(0.4 + 0.3 * len(nodes), 4.6), canvas.label_margin(labels))
    unit, name = next((unit, name) for least, unit, name in UNITS if span >= least)
    palette = (to_rgba_array(COLOURS) * 255).astype(np.uint8)
    axes.imshow(palette[pixels], aspect="auto", interpolation="none", extent=(0, span / unit, len(nodes) - 0.5, -0.5))
    axes.set_yticks(range(0, len(nodes), step), labels)
    axes.grid(False)
    canvas.scale(axes, "x", f"{name} from the first measurement", log=False)
    caption = "Every attempt, by the nodes' own clocks. Gaps are untimed work, such as set-up and warm-up, or waiting."
    if cuts:
        axes.vlines([cut / unit for cut in cuts], -0.5, len(nodes) - 0.5, canvas.INK, "dashed", lw=1)
        caption += f" Dashed lines stand for pauses of over {duration(LONG_PAUSE)}, which are cut out."
    keys = {EVEN: "ok (the shade alternates from task to task)", INTERRUPTED: "unfinished", FAILED: "failed"}
    legend = [(COLOURS[code], text) for code, text in keys.items() if code == EVEN or (pixels == code).any()]
    return canvas.finish(axes, "Tasks by node", caption, legend)


def _without_pauses(bars: list[Bar]) -> tuple[list[float], list[float], float]:
    """Where each bar starts, where the pauses were, and where the last bar ends."""
    origin = reached = bars[0].start
    starts, cuts = [], []
    for bar in bars:
        if bar.start - reached > LONG_PAUSE:
            origin += bar.start - reached
            cuts.append(bar.start - origin)
        starts.append(bar.start - origin)
        reached = max(reached, bar.start + bar.seconds)
    return starts, cuts, reached - origin or 1


def _paint(bars: list[Bar], starts: list[float], nodes: list[str], span: float) -> NDArray[np.uint8]:
    slots = max(bar.slot for bar in bars) + 1
    roomy = len(nodes) <= MOST_LABELS and slots <= 16
    rows = len(nodes) * (4 * slots + 2) if roomy else min(len(nodes), MOST_LANES)  # 4 to a slot, and a margin
    top = {node: index * rows // len(nodes) for index, node in enumerate(nodes)}
    strokes: list[set[tuple[int, int, int]]] = [set() for _ in COLOURS]
    last: dict[tuple[str, int], tuple[str, int]] = {}
    for start, (_, seconds, node, slot, task, status) in zip(starts, bars, strict=True):
        previous, shade = last.get((node, slot), (task, EVEN))
        shade = shade if task == previous else EVEN + ODD - shade
        last[node, slot] = task, shade
        code, narrowest = (shade, 1) if status == "ok" else (INTERRUPTED if status == "interrupted" else FAILED, 3)
        left = min(int(start / span * COLUMNS), COLUMNS - narrowest)
        right = max(round((start + seconds) / span * COLUMNS), left + narrowest)
        strokes[code].add((top[node] + (1 + 4 * slot if roomy else 0), left, right))
    pixels = np.full((rows, COLUMNS), IDLE, np.uint8)
    for code, own in enumerate(strokes):
        for row, left, right in own:
            pixels[row : row + (4 if roomy else 1), left:right] = code
    return pixels
