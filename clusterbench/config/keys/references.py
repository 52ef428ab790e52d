"""The key `references`: what the medians are expected to be."""

from typing import Annotated, Any

from pydantic import ConfigDict

from clusterbench.config.keys.metrics import LimitText
from clusterbench.config.keys.values import ConfigSection, ExistingPath, Fraction, Line, Text, one_or_more

TOLERANCE = 0.05


class ReferenceEntry(ConfigSection):
    """Any other key is a parameter, or a group of a table metric, with the value that it must have."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text]

    metric: Line
    value: LimitText
    """A number, in the metric's unit or with one of its own."""
    unit: Text = ""
    """For a `value` without one."""
    tolerance: Fraction = TOLERANCE
    benchmark: Line = ""
    """Default: all."""
    node: Line = ""
    """With `each_node`: the nodes that it holds for, as in gpu[01-08]. Default: all."""


class ReferenceTable(ConfigSection):
    table: ExistingPath
    """A CSV or TSV file with a reference in each row, such as an earlier summary.csv."""
    tolerance: Fraction = TOLERANCE
    """For the rows that give none."""
    benchmark: Line = ""
    """Take only this benchmark's rows."""


# For the schema. Each item is checked by config/references.py, which knows which of the three it is.
References = Annotated[list[Any], one_or_more(ReferenceEntry | ReferenceTable | str)]
