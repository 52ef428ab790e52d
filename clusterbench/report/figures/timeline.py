"""When each node ran what."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import islice

from clusterbench.report.charts import Axis, Band, Chart, Colour, Layer, Mark
from clusterbench.run_results.model import Attempt, Measurement, RunResults, label
from clusterbench.wording import counted, duration, hostlist, natural

# Later ones cover earlier ones, so that no failure hides behind a success.
COLOURS: dict[str, Colour] = {"ok": "blue", "invalid": "quiet", "unfinished": "unclear", "failed": "bad"}
KINDS = {"ok": "ok", "invalid": "invalid", "interrupted": "unfinished"}  # Any other status is a failure.
MOST_BARS, MOST_ROWS, MOST_LANES = 1500, 100, 64
MOST_SORTED = 50_000  # at once, since a sort holds a number for each
NARROWEST = 1 / 250  # of the whole span, so that a bar shows on a phone
UNITS = ((2 * 86400, 86400, "days"), (2 * 3600, 3600, "hours"), (120, 60, "minutes"), (0, 1, "seconds"))
LONG_PAUSE = 1800  # Seconds. A longer pause, as between two deploys, is cut out, or it would dwarf the bars.


@dataclass(slots=True)
class Try:
    measurement: Measurement
    attempt: Attempt

    @property
    def status(self) -> str:
        """The attempt that counts may have failed a check, which only its measurement knows."""
        return (self.measurement if self.attempt is self.measurement.counted else self.attempt).status


@dataclass
class Bar:
    start: float
    end: float
    tries: list[Try]


def timeline(collected: RunResults) -> Iterator[Chart]:
    def start(each: Try) -> float:
        return each.attempt.started

    unsorted = (Try(each, attempt) for each in collected.measurements for attempt in each.attempts if attempt.started)
    lots = iter(lambda: sorted(islice(unsorted, MOST_SORTED), key=start), [])
    if tries := list(merge(*lots, key=start)):
        yield _chart(tries)


def _chart(tries: list[Try]) -> Chart:
    nodes = sorted({each.attempt.node for each in tries}, key=natural)
    step = math.ceil(len(nodes) / MOST_ROWS)
    rows = {node: index // step for index, node in enumerate(nodes)}
    slots = max(each.attempt.slot for each in tries) + 1
    slots = slots if len(nodes) * slots <= MOST_LANES and slots <= 8 else 1
    starts, cuts, span = _without_pauses(tries)
    unit, name = next((unit, name) for least, unit, name in UNITS if span >= least)

    # In a long run, tries that start at about the same time share a bar.
    stretch = span * (max(rows.values()) + 1) * slots / MOST_BARS
    bars: dict[tuple[str, float, float], Bar] = {}
    for index, (start, each) in enumerate(zip(starts, tries, strict=True)):
        lane = rows[each.attempt.node] + 0.8 * ((each.attempt.slot % slots + 0.5) / slots - 0.5)
        period = start // stretch if len(tries) > MOST_BARS else index
        bar = bars.setdefault((KINDS.get(each.status, "failed"), lane, period), Bar(start, start, []))
        bar.end = max(bar.end, start + max(each.attempt.seconds or 0, span * NARROWEST))
        bar.tries.append(each)

    marks = defaultdict(list)
    for (kind, lane, _), bar in bars.items():
        marks[kind].append(Mark(bar.start / unit, lane, _text(bar.tries), bar.start / unit, bar.end / unit))
    layers = [Layer(kind, marks[kind], colour, "bar", thickness=0.7 / slots) for kind, colour in COLOURS.items()]
    pause = f"a pause of over {duration(LONG_PAUSE)}, cut out"
    caption = "Every attempt, by the nodes' own clocks. Gaps are untimed work, such as set-up and warm-up, or waiting."
    if len(bars) < len(tries):
        caption += " Neighbours share a bar."
    time = Axis(f"{name} from the first measurement", from_zero=True)
    bands = [Band("x", cut / unit, cut / unit, pause) for cut in cuts]
    return Chart("Measurements by node", time, Axis(labels=nodes[::step]), layers, bands, caption, wide=True)


def _text(tries: list[Try]) -> str:
    measurement, attempt = tries[0].measurement, tries[0].attempt
    point = label(measurement.benchmark, measurement.parameters.items())
    if len(tries) > 1:
        where = hostlist(each.attempt.node for each in tries)
        return f"{counted(len(tries), 'attempt')} on {where}, such as\n{point}"
    took = "" if attempt.seconds is None else f" after {duration(attempt.seconds)}"
    return f"{point}\n{attempt.node}, slot {attempt.slot}\n{tries[0].status}{took}\n{attempt.reason}".strip()


def _without_pauses(tries: list[Try]) -> tuple[Sequence[float], list[float], float]:
    """Where each try starts, where the pauses were, and where the last try ends."""
    origin = reached = tries[0].attempt.started
    starts, cuts = array("d"), []
    for each in tries:
        if (started := each.attempt.started) - reached > LONG_PAUSE:
            origin += started - reached
            cuts.append(started - origin)
        starts.append(started - origin)
        reached = max(reached, started + (each.attempt.seconds or 0))
    return starts, cuts, reached - origin or 1
