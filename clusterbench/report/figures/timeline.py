"""When each node ran what."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.colors import to_rgba_array

from clusterbench.analysis.wording import natural
from clusterbench.report.figures import canvas
from clusterbench.report.outline import Figure
from clusterbench.workloads.collected import Attempt, Collected

# Later ones cover earlier ones, so that no failure hides behind a success.
IDLE, EVEN, ODD, INTERRUPTED, FAILED = range(5)
COLOURS = ("#ffffff", "#2f83b9", "#8cbfdf", canvas.UNCLEAR, canvas.BAD)
COLUMNS, MOST_LANES, MOST_LABELS = 900, 400, 24
UNITS = ((2 * 86400, 86400, "days"), (2 * 3600, 3600, "hours"), (120, 60, "minutes"), (0, 1, "seconds"))


def timeline(collected: Collected) -> Iterator[canvas.Plot]:
    if attempts := [(attempt, each.task) for each in collected.measurements for attempt in each.attempts]:
        yield partial(_draw, sorted(attempts, key=lambda each: each[0].started))


def _draw(attempts: list[tuple[Attempt, str]], _width: float) -> Figure:
    """Painted pixel by pixel: its size and cost then depend on the page, and not on the run."""
    nodes = sorted({attempt.node for attempt, _ in attempts}, key=natural)
    start = attempts[0][0].started
    span = max(attempt.started + (attempt.seconds or 0) for attempt, _ in attempts) - start or 1
    pixels = _paint(attempts, nodes, start, span)
    step = -(-len(nodes) // MOST_LABELS)
    labels = [canvas.shorten(node, 24) for node in nodes[::step]]
    axes = canvas.frame(canvas.FULL, min(0.4 + 0.3 * len(nodes), 4.6), canvas.label_margin(labels))
    unit, name = next((unit, name) for least, unit, name in UNITS if span >= least)
    palette = (to_rgba_array(COLOURS) * 255).astype(np.uint8)
    axes.imshow(palette[pixels], aspect="auto", interpolation="none", extent=(0, span / unit, len(nodes) - 0.5, -0.5))
    axes.set_yticks(range(0, len(nodes), step), labels)
    axes.grid(False)
    canvas.scale(axes, "x", f"{name} from the first measurement", log=False)
    keys = {EVEN: "ok (the shade alternates from task to task)", INTERRUPTED: "interrupted", FAILED: "failed"}
    legend = [(COLOURS[code], text) for code, text in keys.items() if code == EVEN or (pixels == code).any()]
    caption = "Every attempt, by the nodes' own clocks. Gaps are untimed work, such as set-up and warm-up, or waiting."
    return canvas.finish(axes, "Tasks by node", caption, legend)


def _paint(attempts: list[tuple[Attempt, str]], nodes: list[str], start: float, span: float) -> np.ndarray:
    slots = max(attempt.slot for attempt, _ in attempts) + 1
    roomy = len(nodes) <= MOST_LABELS and slots <= 16
    lanes = 4 * slots + 2 if roomy else 1  # four rows of pixels to a slot, and a margin
    rows = len(nodes) * lanes if roomy else min(len(nodes), MOST_LANES)
    top = {node: index * rows // len(nodes) for index, node in enumerate(nodes)}
    bars: list[list[tuple[int, int, int]]] = [[] for _ in COLOURS]
    last: dict[tuple[str, int], tuple[str, int]] = {}
    for attempt, task in attempts:
        previous, shade = last.get((attempt.node, attempt.slot), (task, EVEN))
        shade = shade if task == previous else EVEN + ODD - shade
        last[attempt.node, attempt.slot] = task, shade
        code = {"ok": shade, "interrupted": INTERRUPTED}.get(attempt.status, FAILED)
        narrowest = 1 if code == shade else 3
        left = min(int((attempt.started - start) / span * COLUMNS), COLUMNS - narrowest)
        right = max(round((attempt.started + (attempt.seconds or 0) - start) / span * COLUMNS), left + narrowest)
        bars[code].append((top[attempt.node] + (1 + 4 * attempt.slot if roomy else 0), left, right))
    pixels = np.full((rows, COLUMNS), IDLE, np.uint8)
    for code, own in enumerate(bars):
        for row, left, right in own:
            pixels[row : row + (4 if roomy else 1), left:right] = code
    return pixels
