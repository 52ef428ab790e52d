"""The keys that say what to read from a measurement's output: `metrics`, `expect` and `reject`."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

from clusterbench.config.expressions.language import expression
from clusterbench.config.keys.values import (
    ConfigSection,
    Filled,
    Flag,
    Fraction,
    Line,
    Lines,
    Regex,
    Text,
    Whole,
    WorkingFile,
    one_or_more,
    short_for,
)
from clusterbench.config.units import PREFIXES, convert, kind_of, unit_named
from clusterbench.node.format.built_ins import BUILT_IN_METRICS


class Limit(NamedTuple):
    number: float
    unit: str


def parse_limit(value: Any) -> Limit:
    match = re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?) *([^\d\s.,].*)?", str(value))
    if not match:
        raise ValueError(f"'{value}' is not a number; write one such as 20, 1e9 or 1.5GB/s")
    number, unit = float(match[1]), match[2] or ""
    return Limit(number * PREFIXES[unit], "") if unit in PREFIXES else Limit(number, unit)


def _reduction(text: str) -> str:
    if not re.fullmatch(r"first|last|min|max|sum|mean|median|p(100|\d\d?(\.\d+)?)", text):
        raise ValueError(f"'{text}' is unknown; write first, last, min, max, sum, mean, median, or a percentile as p99")
    return text


def _jmespath(text: str) -> str:
    import jmespath

    try:
        jmespath.compile(text)
    except jmespath.exceptions.JMESPathError as error:
        raise ValueError(f"bad JMESPath: {str(error).splitlines()[0].rstrip(':')}; see jmespath.org") from None
    return text


JmesPath = Annotated[Filled, AfterValidator(_jmespath)]
LimitText = Annotated[Limit, PlainValidator(parse_limit, json_schema_input_type=float | str)]


class MetricSource(ConfigSection):
    """Where a number stands in the output. Give `regex` or `json`."""

    regex: Regex | None = None
    """The number is the group `value`, else the first unnamed group. Other named groups but `unit` make a table."""
    json_: JmesPath | None = None
    """A JMESPath expression."""
    by: Lines = ()
    """With `json`, for a list of objects: the fields that name a row."""
    value: JmesPath | None = None
    """With `by`: the field that holds the number. Default: the one named like the metric."""
    unit_from: JmesPath | None = None
    """With `json`: the field that holds the unit."""
    printed_in: Line | None = None
    """The unit of numbers that are printed without one, if that is not `unit`."""
    section: Regex | None = None
    """A heading. Its named groups label the rows under it."""
    file: WorkingFile | None = None
    """Read this file of the working folder, or all that match this pattern, instead of the output."""

    model_config = ConfigSection.model_config | {"alias_generator": lambda name: name.rstrip("_")}

    @model_validator(mode="after")
    def _is_one_source(self) -> Self:
        if self.regex and self.json_:
            raise ValueError("has both regex and json; keep one")
        if (self.by and not self.json_) or (self.value and not self.by):
            raise ValueError("`by` needs `json`, and `value` needs `by`; in a regex, named groups make a table")
        if self.unit_from and not self.json_:
            raise ValueError("`unit_from` needs `json`; in a regex, name a group `unit`")
        pattern = re.compile(self.regex or "")
        if pattern.groups and pattern.groups == len(self._labels) + ("unit" in pattern.groupindex):
            raise ValueError("has no group for the number; add (?P<value>...)")
        if len(set(self.row_names)) < len(self.row_names):
            raise ValueError("names a table column twice; rename one")
        return self

    @property
    def is_read(self) -> bool:
        return bool(self.regex or self.json_)

    @property
    def _labels(self) -> list[str]:
        """A regex's lone group is the number, whatever its name."""
        pattern = re.compile(self.regex or "")
        is_lone = pattern.groups - ("unit" in pattern.groupindex) == 1
        return [] if is_lone else [name for name in pattern.groupindex if name not in ("value", "unit")]

    @property
    def row_names(self) -> list[str]:
        headings = [name for name in re.compile(self.section or "").groupindex if name != "unit"]
        return [*headings, *(self.by or self._labels)]


class MetricRule(MetricSource):
    """How to get a number from a measurement. Give `regex`, `json` or `formula`."""

    formula: Annotated[Filled, AfterValidator(lambda text: expression(text).text)] | None = None
    """An expression over parameters and other metrics."""
    otherwise: Annotated[tuple[MetricSource, ...], one_or_more(MetricSource)] = ()
    """Other places to look, in turn, if nothing is found."""
    optional: Flag = False
    """An output without this metric is no failure."""
    skip: Whole = 0
    """Leave out this many values at the start."""
    reduce: Annotated[Line, AfterValidator(_reduction)] | None = None
    """How many values become one: first, last, min, max, sum, mean, median, or a percentile such as p99."""
    qualifiers: Lines = ()
    """Labels that are kept only where two rows could not be told apart without them."""
    unique: Flag = False
    """A row that is found twice in one section has no value."""
    strip_prefixes: Flag = False
    """Read the lines without the ranks and timestamps that a launcher or a logger has put before them."""
    reason: Line | None = None
    """What to say, in place of the regex, if nothing is found."""
    unit: Text = ""
    """Printed values are converted to it."""
    better: Literal["higher", "lower"] | None = None
    min: LimitText | None = None
    max: LimitText | None = None
    min_effect: Fraction | None = None
    """The smallest change in this metric that counts as one. Default: the benchmark's."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.formula and self.is_read:
            raise ValueError("has both a formula and a regex or json; keep one")
        if not self.is_read and (
            stray := self.model_fields_set & {"skip", "reduce", "section", "otherwise", "printed_in", "file"}
        ):
            raise ValueError(f"`{min(stray)}` needs regex or json; add one")
        if unknown := set(self.qualifiers) - {name for source in self.sources for name in source.row_names}:
            raise ValueError(f"the qualifier '{min(unknown)}' is no label; name a group of a regex, or a field of `by`")
        if not all(source.is_read for source in self.otherwise):
            raise ValueError("an item of `otherwise` does not say how to read it; add regex or json")
        return self

    @property
    def sources(self) -> list[MetricSource]:
        return [self, *self.otherwise]

    @property
    def inputs(self) -> Collection[str]:
        """The names in its formula."""
        return expression(self.formula).names if self.formula else ()

    def stored(self, name: str) -> dict[str, Any]:
        """As the index holds it, with the limits in the metric's unit. Raises ValueError if they cannot be."""
        fields = self.model_dump(by_alias=True, exclude_defaults=True, exclude={"min", "max"})
        limits = {key: limit for key in ("min", "max") if (limit := getattr(self, key))}
        own_unit = "" if self.is_read or self.formula else BUILT_IN_METRICS.get(name, "")
        if own_unit:
            if kind_of(self.unit or own_unit) != kind_of(own_unit):
                raise ValueError(f"{own_unit} cannot be converted to {self.unit}; give a unit of that kind, or none")
        elif not self.unit and (units := [limit.unit for limit in limits.values() if limit.unit]):
            if not unit_named(units[0]):
                raise ValueError(f"'{units[0]}' is not a known unit; remove it, or give it as `unit` too")
            fields |= {"unit": units[0], "needs_unit": True}
        if self.is_read:
            # Runs of earlier releases lack this mark. They keep their verdicts, though a number may be in doubt there.
            fields["strict"] = True
            if self.printed_in:
                fields.setdefault("unit", self.printed_in)
        unit = fields.get("unit") or own_unit
        for key, (number, printed) in limits.items():
            if printed not in ("", "m") and kind_of(printed) != kind_of(unit):
                raise ValueError(f"{printed} cannot be converted to {unit}; give `{key}` in a unit of that kind")
            fields[key] = convert(
                number, "min" if printed == "m" and kind_of(unit) == "time" else printed or unit, unit
            )
        if len(limits) == 2 and fields["min"] > fields["max"]:
            raise ValueError("has min above max, so nothing could pass; swap them")
        return fields


class OutputCheck(ConfigSection):
    regex: Regex
    file: WorkingFile | None = None
    """Look in this file of the working folder, or all that match this pattern, instead of the output."""
    optional: Flag = False
    """Skip the check if there is no such file."""
    strip_prefixes: Flag = False
    """As for a metric."""
    reason: Line | None = None
    """What to say, in place of the regex, if the check fails."""


def _metric(value: Any) -> Any:
    """A regex is short for a rule, and a built-in metric needs none."""
    return {"regex": value} if isinstance(value, str) and value else value or {}


Metrics = dict[str, Annotated[MetricRule, BeforeValidator(_metric, json_schema_input_type=MetricRule | Text | None)]]
Checks = Annotated[tuple[Annotated[OutputCheck, short_for("regex", OutputCheck)], ...], one_or_more(OutputCheck | Text)]
