"""The keys that say which points there are, and which are compared."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from clusterbench.config.expressions.operands import as_number
from clusterbench.config.keys.tune import TuneKeys
from clusterbench.config.keys.values import ConfigSection, Fraction, Line, Lines, Text, Texts, as_list, one_or_more

MAX_VALUES = 1_000_000  # of one range
SEARCH_KEYS = ("tune", "capacity")


def _values(given: Any) -> Any:
    """A list may mix single values and ranges."""
    return [value for item in as_list(given) for value in (_range(item) if isinstance(item, dict) else [item])]


def _range(keys: dict[str, Any]) -> list[str]:
    if not ({"from", "to"} <= keys.keys() <= {"from", "to", "step", "times"}) or len(keys) > 3:
        raise ValueError("is not a range; write {from: 1, to: 8}, and add `step: 2` or `times: 2` if you like")
    if words := [text for text in keys.values() if not isinstance(text, str) or isinstance(as_number(text), str)]:
        raise ValueError(f"'{words[0]}' is not a number; write a range with plain numbers")
    value, last, step, factor = (
        Decimal(keys.get(key, default))
        for key, default in [("from", 0), ("to", 0), ("step", int("times" not in keys)), ("times", 1)]
    )
    low, high = sorted([value, last])
    if (value != last and (value * factor + step - value) * (last - value) <= 0) or factor <= 0:
        raise ValueError(f"never gets from {value} to {last}; correct `step` or `times`")
    values: list[str] = []
    while low <= value <= high and not (values and low == high):
        if len(values) == MAX_VALUES:
            raise ValueError(f"has more than {MAX_VALUES:,} values; take larger steps")
        values.append(f"{value.normalize():f}")
        value = value * factor + step
    return values


Range = dict[Literal["from", "to", "step", "times"], Text]
Values = Annotated[tuple[Text, ...], BeforeValidator(_values, json_schema_input_type=list[Text | Range] | Text | Range)]


class SweepKeys(ConfigSection):
    params: dict[str, Values] = {}
    """Parameters and their values, crossed. A range is written {from: 256, to: 8192, times: 2}, or with `step`."""
    cases: Annotated[tuple[dict[str, Text], ...], one_or_more(dict[str, Text] | str)] = ({},)
    """A CSV or TSV file, or a list of mappings; crossed with `params`."""
    vars: dict[str, Text] = {}
    """Names that are not swept. They may hold placeholders."""
    constraints: Texts = ()
    """Expressions that every point must satisfy."""
    exclude: Annotated[tuple[dict[str, Values], ...], one_or_more(dict[str, Values])] = ()
    """Points to leave out."""
    tags: Lines = ()
    """For choosing benchmarks with --tag."""
    needs: Lines = ()
    """In a suite: it starts once the commands of these benchmarks have all exited with 0."""
    compare: dict[str, Text] = {}
    """The parameter to compare, and its baseline value."""
    tune: TuneKeys | None = None
    """Search for the best point, instead of measuring all."""
    capacity: Line | None = None
    """Search for the highest value of this parameter that meets every metric's min and max."""
    tradeoff: Lines = ()
    """Two metrics with a direction. The report has the points that no other beats in both."""
    min_effect: Fraction = 0.02
    """The smallest change that counts as one."""
    scaling: Literal["weak", "strong"] | None = None
    """Whether the problem grows with the cores, or stays the same."""

    @property
    def search(self) -> str:
        """The key by which steering chooses the points; empty if all are measured."""
        return "tune" if self.tune else "capacity" if self.capacity else ""
