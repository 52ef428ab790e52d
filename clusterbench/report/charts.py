"""What a chart shows, apart from how it is drawn. page/charts.js draws it. All of its text is plain text."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

Item = TypeVar("Item")

# Green, amber and red are kept for verdicts, and mean the same in every chart and table. page/style.css has the shades.
Colour = Literal[
    "good", "unclear", "bad", "quiet", "faint", "blue", "pink", "cyan", "violet", "brown", "slate", "pale-blue"
]
Shape = Literal["dot", "square", "diamond", "up", "down", "hexagon", "star", "ring", "speck", "cross", "bar", "none"]

# For lines that only need telling apart. Their shapes do that without colour too.
LINE_STYLES: Sequence[tuple[Colour, Shape]] = (
    ("blue", "dot"),
    ("pink", "square"),
    ("cyan", "diamond"),
    ("violet", "up"),
    ("brown", "down"),
    ("slate", "hexagon"),
)


class Mark(NamedTuple):
    """Without `x` or `y` it is a gap in its line. Only a cross is drawn then, at the chart's worse edge."""

    x: float | None
    y: float | None
    text: str = ""  # shown on pointing at it, and may have several lines. Without it, the mark cannot be asked
    low: float | None = None  # of its interval or bar, along y; along x if y has `labels`
    high: float | None = None
    is_range: bool = False  # low and high are no interval, and their line is dotted
    details: Sequence[str] = ()  # listed on choosing it, as a point's samples are
    labels: Sequence[str] = ()  # for a cell of a grid, from the longest to the shortest; the first that fits is shown
    crosses: int = 1  # how many it stands for


class Layer(NamedTuple):
    """Marks that look alike. Later layers cover earlier ones."""

    name: str  # for the legend, or empty
    marks: Sequence[Mark]
    colour: Colour = "blue"
    shape: Shape = "dot"
    line: Literal["none", "solid", "dashed", "steps"] = "none"  # through the marks, in their order
    thickness: float = 0.7  # of a bar, in rows
    left_out: int = 0  # marks that its maker has `thinned` away already


class Band(NamedTuple):
    """A stretch of one axis, shaded across the chart. If both ends are equal, it is a dashed line."""

    side: Literal["x", "y"]
    low: float
    high: float
    name: str = ""  # for the legend
    colour: Colour = "quiet"


class Axis(NamedTuple):
    title: str = ""
    kind: Literal["number", "log", "percent", "change", "date"] = "number"  # 0.05 is 5%; dates are seconds since 1970
    from_zero: bool = False
    ticks: Sequence[float] = ()  # where to write numbers, as far as they have room
    labels: Sequence[str] = ()  # names for the places 0, 1, 2 and so on. On y they are rows, from the top down
    ends: tuple[str, str] = ("", "")  # what low and high values mean, such as "worse" and "better"


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    bands: Sequence[Band] = ()
    caption: str = ""
    wide: bool = False  # never set beside another chart


def thinned(items: Sequence[Item], most: int, value: Callable[[Item], float | None]) -> Sequence[Item]:
    """The extremes of each run of neighbours, so that no outlier is lost."""
    if len(items) <= most:
        return items
    step = math.ceil(len(items) / (most // 2))
    kept: list[int] = []
    for start in range(0, len(items), step):
        neighbours = enumerate(map(value, items[start : start + step]), start)
        valued = [(own, index) for index, own in neighbours if own is not None] or [(0, start)]
        kept += sorted({min(valued)[1], max(valued)[1]})
    return [items[index] for index in kept]
