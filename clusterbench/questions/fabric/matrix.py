"""Node by node: how each pair did."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain

from clusterbench.questions.fabric.scores import Reading
from clusterbench.questions.fabric.verdicts import Fabric, LinkVerdict
from clusterbench.report.charts import Axis, Band, Chart, Colour, Layer, Mark
from clusterbench.report.figures.marks import cell_labels, sample_line
from clusterbench.run_results.model import label
from clusterbench.stats.node_scores import FLOOR
from clusterbench.wording import counted, percent, quantity, some

# The worst first.
COLOURS: dict[str, Colour] = {
    "slow or failed": "bad",
    "untested": "quiet",
    "behind, but within the spread": "unclear",
    "ok": "pale-blue",
}
BAD, UNTESTED, BEHIND, OK = COLOURS
RANKS = {kind: rank for rank, kind in enumerate(COLOURS)}
MOST_CELLS = 64  # along a side; smaller ones could not be pointed at
MOST_IN_CLOSE_UP, MOST_BORDERS = 16, 16
MOST_ON_A_PHONE = 10  # along a side, for each cell to hold its number


def matrices(fabric: Fabric) -> Iterator[Chart]:
    leaves = list(fabric.pairing.by_leaf(fabric.pairing.nodes).values())
    nodes = list(chain.from_iterable(leaves))
    step = math.ceil(len(nodes) / MOST_CELLS)
    caption = (
        "Speed beside like pairs, in percent. A bad node is a row and a column, and a bad link two mirrored cells."
    )
    if step > 1:
        caption += f" Each cell shows the worst pair of {step} by {step} nodes."
    if len(fabric.links) < fabric.pairing.all_pairs:
        caption += " Blank cells were not planned."
    borders = list(accumulate(map(len, leaves)))[:-1] if len(leaves) <= MOST_BORDERS else []
    if borders:
        caption += " Dashed lines part the leaf switches."
    bands = [Band(side, border / step - 0.5, border / step - 0.5) for border in borders for side in ("x", "y")]
    yield _matrix(f"All {counted(len(nodes), 'node')}", nodes, step, fabric)._replace(caption=caption, bands=bands)
    if len(nodes) > max(MOST_ON_A_PHONE, len(involved := _involved(fabric))) and involved:
        yield _matrix("The culprits, close up", [node for node in nodes if node in involved], 1, fabric)


def _involved(fabric: Fabric) -> set[str]:
    """The nodes of a few bad pairs of each culprit."""
    examples = (culprit.links[turn].pair for turn in (0, -1) for culprit in fabric.culprits)
    return set(list(dict.fromkeys(chain.from_iterable(examples)))[:MOST_IN_CLOSE_UP])


def _matrix(title: str, nodes: list[str], step: int, fabric: Fabric) -> Chart:
    places = {node: place // step for place, node in enumerate(nodes)}
    cells = defaultdict(list)
    for link in fabric.links:
        if all(node in places for node in link.pair):
            cells[tuple(sorted(places[node] for node in link.pair))].append(link)
    marks = defaultdict(list)
    for (first, second), own in cells.items():
        worst = min(own, key=lambda link: (RANKS[_kind(link)], link.speed or -1))
        # Among dozens of sound pairs, one is nearly always behind by chance.
        kind = OK if step > 1 and _kind(worst) == BEHIND else _kind(worst)
        labels = cell_labels(worst.speed, worst.verdict) if len(nodes) <= MOST_IN_CLOSE_UP else ()
        mark = Mark(None, None, _text(worst, own), details=list(_samples(fabric.readings[worst.pair])), labels=labels)
        for column, row in dict.fromkeys([(first, second), (second, first)]):
            marks[kind].append(mark._replace(x=column, y=row, low=column - 0.47, high=column + 0.47))
    layers = [Layer(kind, marks[kind], colour, "bar", thickness=0.9) for kind, colour in COLOURS.items()]
    return Chart(title, Axis(labels=nodes[::step]), Axis(labels=nodes[::step]), layers, wide=True)


def _samples(readings: Sequence[Reading]) -> Iterator[str]:
    for measurement in (each for reading in readings for each in reading.measurements):
        values = [
            f"{label(each.metric.name, [*measurement.parameters.items(), *each.row])} "
            + quantity(each.value, each.metric.unit)
            for each in measurement.values
            if each.metric.is_primary
        ]
        yield sample_line(some(values) or measurement.reason or measurement.status, measurement)


def _kind(link: LinkVerdict) -> str:
    if link.verdict == "ok":
        return BEHIND if (link.speed or 0) < -FLOOR else OK
    return UNTESTED if link.verdict == "untested" else BAD


def _text(worst: LinkVerdict, links: Sequence[LinkVerdict]) -> str:
    lines = [" and ".join(worst.pair), " ".join(filter(None, [worst.verdict, percent(worst.speed)]))]
    if worst.culprit:
        lines.append(f"cause: {worst.culprit.kind} {worst.culprit.name}")
    if len(links) > 1:
        lines.append(f"{sum(_kind(link) == BAD for link in links)} of {len(links)} pairs here are bad")
    return "\n".join(lines)
