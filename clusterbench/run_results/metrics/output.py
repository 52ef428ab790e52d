"""Judging one measurement's saved output: is the answer right, and what are its metrics?"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from clusterbench.config.units import convert, unit_named
from clusterbench.node.system.regexes import TooSlow, search
from clusterbench.run_results.metrics.numbers import Printed, Quantity, in_unit, read_number
from clusterbench.run_results.metrics.sources import Absent, Source, Unreadable
from clusterbench.run_results.model import Labels, Metric, Value, label

REDUCTIONS: dict[str, Callable[[list[float]], float]] = {
    "min": min,
    "max": max,
    "sum": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
}
TextOf = Callable[[str | None], str]  # gives the text of a kept file, or for None the output; raises Unreadable
Warnings = dict[str, None]  # an ordered set


def metric_of(name: str, fields: Mapping[str, Any]) -> Metric:
    return Metric(name, fields.get("unit", ""), fields.get("better"), fields.get("min"), fields.get("max"))


def wrong_answer(rules: Mapping[str, Any], text_of: TextOf) -> str | None:
    for kind in ("expect", "reject"):
        for check in rules.get(kind, ()):
            try:
                found = search(check["regex"], text_of(check.get("file")))
            except (Unreadable, TooSlow) as reason:
                if isinstance(reason, Absent) and check.get("optional"):
                    continue
                return f"{kind} '{check['regex']}' cannot be checked: {reason}"
            if found == (kind == "reject"):
                where = check.get("file") or "the output"
                return f"wrong answer: {where} {'matches' if found else 'does not match'} {kind} '{check['regex']}'"
    return None


class MetricReader:
    """Reads one metric from the output or from kept files."""

    def __init__(self, name: str, fields: dict[str, Any], warnings: Warnings) -> None:
        self.metric, self._fields, self._warnings = metric_of(name, fields), fields, warnings
        self._sources = [
            Source({"name": name, **each}, "reduce" in fields) for each in (fields, *fields.get("otherwise", ()))
        ]
        self.is_table = any(source.row_names for source in self._sources)
        # Without a unit that we can convert to, values keep the printed one until the whole run has been read.
        self.as_printed: dict[str, Metric] = {}

    def read(self, text_of: TextOf, parameters: Mapping[str, str]) -> tuple[list[Value], list[str]]:
        """The values, and why rows have none. Raises Unreadable if the metric as a whole cannot be read."""
        rows: dict[Labels, list[Printed | ValueError]] = defaultdict(list)
        for row, printed in self._find(text_of):
            rows[row].append(printed)
        values, misses = [], []
        for row, found in rows.items():
            try:
                values.append(self._value(self._chosen(found), row and _without_parameters(row, parameters)))
            except (ValueError, OverflowError) as error:
                misses.append(f"{label(self.metric.name, row)}: {error}")
        return values, misses

    def _find(self, text_of: TextOf) -> list[tuple[Labels, Printed | ValueError]]:
        reasons = []
        for source in self._sources:
            try:
                return source.find(text_of(source.file))
            except Absent as reason:
                reasons.append(reason)
        raise reasons[0]

    def _chosen(self, found: list[Printed | ValueError]) -> list[Quantity]:
        """The numbers that count, after `skip` and `reduce`."""
        skip, reduce = self._fields.get("skip", 0), self._fields.get("reduce")
        if skip >= len(found):
            raise ValueError(f"skip leaves none of its {len(found)} value(s)")
        if not reduce and len(found) > skip + 1:
            self._warn("it is found more than once in one output, and the last counts; choose with `reduce`")
        quantities = []
        for printed in found[-1:] if reduce in (None, "last") else [found[skip]] if reduce == "first" else found[skip:]:
            if isinstance(printed, ValueError):
                raise printed
            quantities.append(read_number(printed, self.metric.unit))
            if quantities[-1].doubt:
                self._warn(quantities[-1].doubt)
        return quantities

    def _value(self, quantities: list[Quantity], row: Labels) -> Value:
        metric, unit = self.metric, quantities[0].unit
        if self._fields.get("needs_unit") and not all(each.unit for each in quantities):
            raise ValueError("its limit has a unit, but it is printed without one; set `unit`")
        if unit_named(metric.unit):
            numbers = [in_unit(each, metric.unit) for each in quantities]
        else:
            numbers = [convert(each.number, each.unit, unit) for each in quantities]
            if unit not in ("", metric.unit):
                metric = self.as_printed.setdefault(unit, replace(metric, unit=unit))
        return Value(metric, numbers[0] if len(numbers) == 1 else _reduced(numbers, self._fields["reduce"]), row)

    def _warn(self, message: str) -> None:
        self._warnings[f"metric {self.metric.name}: {message}"] = None


def _reduced(numbers: list[float], how: str) -> float:
    if how in REDUCTIONS:
        return REDUCTIONS[how](numbers)
    # A percentile, between the two nearest values, as numpy takes it.
    ordered, position = sorted(numbers), float(how[1:]) / 100 * (len(numbers) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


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
