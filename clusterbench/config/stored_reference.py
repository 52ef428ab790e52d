"""What a median is expected to be, as a run stores it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reference:
    """What it does not name may have any value."""

    metric: str
    value: float
    unit: str  # empty for the metric's own
    tolerance: float
    benchmark: str = ""
    labels: tuple[tuple[str, str], ...] = ()  # parameters, and the groups of a table metric
    nodes: str = ""  # a hostlist
    source: str = ""  # the file and line
    is_from_summary: bool = False  # then it was not chosen, and holds only if its metric gates
    is_binding: bool = False  # the config's own, and so meant to test something. A shared file serves many configs
    tolerance_unit: str | None = None  # None if the tolerance is a share of the value; empty for the value's own unit

    @classmethod
    def decode(cls, labels: list[list[str]], **fields: Any) -> "Reference":
        return cls(labels=tuple((name, value) for name, value in labels), **fields)
