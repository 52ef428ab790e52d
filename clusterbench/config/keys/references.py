"""The key `references`: what the medians are expected to be."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, PlainValidator

from clusterbench.config.keys.metrics import LimitText, parse_limit
from clusterbench.config.keys.values import ConfigSection, ExistingPath, Line, Text, one_or_more, parse_fraction


class Tolerance(NamedTuple):
    size: float
    unit: str | None = None  # None for a share of the value; empty for the value's own unit


def _tolerance(value: Any) -> Tolerance:
    text, is_absolute = re.subn(r"^(±|\+-|\+/-) *", "", str(value).strip())
    number, unit = parse_limit(text)
    if number < 0 or not (unit or is_absolute or number < 1):
        raise ValueError(f"'{value}' is no tolerance; write a percentage such as 5%, or an amount such as 5ms or +-5")
    return Tolerance(number, unit) if unit != "%" and (unit or is_absolute) else Tolerance(parse_fraction(text))


ToleranceText = Annotated[Tolerance, PlainValidator(_tolerance, json_schema_input_type=float | str)]
TOLERANCE = Tolerance(0.05)


class ReferenceEntry(ConfigSection):
    """Any other key is a parameter, or a group of a table metric, with the value that it must have."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text]

    metric: Line
    value: LimitText
    """A number, in the metric's unit or with one of its own."""
    unit: Text = ""
    """For a `value` without one."""
    tolerance: ToleranceText = TOLERANCE
    """A share such as 5%, an amount such as 5ms, or +-5 for an amount in the value's unit."""
    benchmark: Line = ""
    """Default: all."""
    node: Line = ""
    """With `each_node`: the nodes that it holds for, as in gpu[01-08]. Default: all."""


class ReferenceTable(ConfigSection):
    table: ExistingPath
    """A CSV or TSV file with a reference in each row, such as an earlier summary.csv."""
    tolerance: ToleranceText = TOLERANCE
    """For the rows that give none."""
    benchmark: Line = ""
    """Take only this benchmark's rows."""


# For the schema. Each item is checked by config/references.py, which knows which of the three it is.
References = Annotated[list[Any], one_or_more(ReferenceEntry | ReferenceTable | str)]
