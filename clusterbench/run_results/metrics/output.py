"""Reading one metric from a measurement's saved output."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from clusterbench.config.units import kind_of, unit_named
from clusterbench.run_results.metrics.numbers import Printed, Quantity, read_number
from clusterbench.run_results.metrics.reduction import Reduction
from clusterbench.run_results.metrics.sources import Found, NumberSource
from clusterbench.run_results.metrics.texts import Absent, Cleaned, Extract, TextOf, Truncated
from clusterbench.run_results.model import Labels, Metric, Value, label

Warnings = dict[str, None]  # an ordered set


def metric_of(name: str, fields: Mapping[str, Any]) -> Metric:
    return Metric(name, **{key: fields[key] for key in ("unit", "better", "min", "max", "min_effect") if key in fields})


class MetricReader:
    """Reads one metric from the output or from kept files."""

    def __init__(self, name: str, fields: dict[str, Any], warnings: Warnings, is_in_formula: bool = False) -> None:
        self.metric, self._fields, self._warnings = metric_of(name, fields), fields, warnings
        self._sources = [NumberSource(name, each, fields) for each in (fields, *fields.get("otherwise", ()))]
        self._is_strict, self._is_in_formula = "strict" in fields, is_in_formula
        self._unit = self.metric.unit if unit_named(self.metric.unit) else None  # that we can convert to
        self.is_table = any(source.row_names for source in self._sources)
        # Without a unit that we can convert to, values keep the printed one until the whole run has been read.
        self.as_printed: dict[str, Metric] = {}

    def read(self, text_of: TextOf, parameters: Mapping[str, str]) -> tuple[list[Value], list[str]]:
        """The values, and why rows have none. Raises Unreadable if the metric as a whole cannot be read."""
        rows, values, misses = self._rows(text_of), [], []
        for name in reversed(self._fields.get("qualifiers", ())):
            shorter = {tuple(pair for pair in row if pair[0] != name): each for row, each in rows.items()}
            rows = shorter if len(shorter) == len(rows) else rows
        for row, reduction in rows.items():
            if "reduce" not in self._fields and reduction.count > 1:
                self._warn("it is found more than once in one output, and the last counts; choose with `reduce`")
            try:
                number, unit, rounding = reduction.result()
                labels = row and _without_parameters(row, parameters)
                values.append(Value(self._metric_in(unit), number, labels, rounding))
            except (ValueError, OverflowError) as error:
                misses.append(f"{label(self.metric.name, row)}: {error}")
        return values, misses

    def extract(self, text_of: TextOf) -> Extract:
        """What it finds in the output. Kept files are read as they are, since `clean` leaves them."""
        extracts = [source.extract(text_of(None)) for source in self._sources if not source.file]
        return {key: found for extract in extracts for key, found in extract.items()}

    def _rows(self, text_of: TextOf) -> dict[Labels, Reduction]:
        """From the first source that finds anything."""
        how, skip = self._fields.get("reduce", "last"), self._fields.get("skip", 0)
        causes: list[str] = []
        clues: list[str] = []
        for source in self._sources:
            rows: dict[Labels, Reduction] = defaultdict(lambda: Reduction(how, skip, self._quantity, self._unit))
            try:
                for row, printed in _found(source, text_of):
                    rows[row].add(printed)
                return rows
            except Absent as absent:
                causes.append(str(absent))
                clues += filter(None, [absent.clue])
        raise Absent("; ".join(dict.fromkeys([self._fields.get("reason", causes[0]), *clues])))

    def _quantity(self, printed: Printed) -> Quantity:
        quantity = read_number(printed, self.metric.unit)
        if doubt := quantity.doubt:
            # A formula may put the parts of a time together again.
            if self._is_strict and (doubt.cuts == "number" or (doubt.cuts == "time" and not self._is_in_formula)):
                raise ValueError(doubt.message)
            self._warn(doubt.message)
        if not quantity.unit and "needs_unit" in self._fields:
            raise ValueError("its limit has a unit, but it is printed without one; set `unit`")
        return quantity

    def _metric_in(self, unit: str) -> Metric:
        """Raises ValueError if a number of the config would mean whatever unit happens to be printed."""
        metric = self.metric
        if unit in ("", metric.unit):
            return metric
        needs_unit = self._is_strict and kind_of(unit) != "percentage"
        if needs_unit and (self._is_in_formula or metric.min is not None or metric.max is not None):
            use = "a formula uses it" if self._is_in_formula else "its limit is given"
            raise ValueError(
                f"it is printed in {unit}, but {use} as a bare number; say which unit, as in `unit: {unit}`"
            )
        return self.as_printed.setdefault(unit, replace(metric, unit=unit, unit_may_change=needs_unit))

    def _warn(self, message: str) -> None:
        self._warnings[f"metric {self.metric.name}: {message}"] = None


def _found(source: NumberSource, text_of: TextOf) -> Found:
    try:
        return source.find(text_of(source.file))
    except Truncated as ends:
        return source.find_at_end(ends)
    except Cleaned as cleaned:
        return source.find_in_extract(cleaned)


def _without_parameters(row: Labels, parameters: Mapping[str, str]) -> Labels:
    """A label that is named like a parameter is the same column, so the two must agree."""
    for name, text in row:
        if parameters.get(name, text) != text and not _is_same_number(text, parameters[name]):
            raise ValueError(f"the parameter {name} is {parameters[name]}; rename it, if it means something else")
    return tuple(pair for pair in row if pair[0] not in parameters)


def _is_same_number(*texts: str) -> bool:
    try:
        return len({read_number(Printed.alone(text))[:2] for text in texts}) == 1
    except ValueError:
        return False
