"""Medians beside what the config or the site expects of them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import median
from typing import Literal, NamedTuple

from clusterbench.analysis.checks import Check
from clusterbench.config.stored_reference import Reference
from clusterbench.config.units import convert
from clusterbench.node.format.hostlist import expand
from clusterbench.run_results.model import Labels, Measurement, Metric, RunResults
from clusterbench.stats.series import Series
from clusterbench.wording import counted, quantity

ROUNDING = 1e-9  # so that a median at the very edge of its tolerance is inside


class ReferenceCheck(NamedTuple):
    series: Series
    reference: Reference
    node: str  # empty unless each node is measured
    source: Measurement  # one of those that gave the median
    median: float
    expected: float | None  # in the metric's unit; None if it cannot be converted to that, or lacks a unit
    margin: float  # the tolerance, in that unit too

    @property
    def change(self) -> float | None:
        return (self.median - self.expected) / abs(self.expected) if self.expected else None

    @property
    def verdict(self) -> Literal["ok", "better", "worse", "untested"]:
        """For a metric without a direction, both are bad."""
        if self.expected is None:
            return "untested"
        if abs(self.median - self.expected) <= self.margin + ROUNDING * abs(self.expected):
            return "ok"
        direction = "higher" if self.median > self.expected else "lower"
        return "better" if direction == self.series.metric.better else "worse"

    @property
    def tolerance(self) -> str:
        if self.reference.tolerance_unit is None:
            return f"{self.reference.tolerance * 100:g}%"
        return quantity(self.reference.tolerance, self.reference.tolerance_unit or self.reference.unit)

    @property
    def lacks_unit(self) -> bool:
        """Whether it is a bare number, which would mean whatever unit the program happens to print."""
        return self.expected is None and not self.reference.unit and self.series.metric.unit_may_change

    @property
    def is_missed(self) -> bool:
        """One that cannot be tested is no pass."""
        return self.verdict in ("worse", "untested")

    def as_check(self) -> Check:
        if not self.is_missed:
            return Check.of(self.series, "reference", "passed", "")
        where = f" on {self.node}" if self.node else ""
        return Check.of(
            self.series, "missed reference", "unknown" if self.lacks_unit else "bad", f"{where}: {self.text}"
        )

    @property
    def text(self) -> str:
        reference, unit = self.reference, self.series.metric.unit
        if self.lacks_unit:
            fault = f"it is printed in {unit}, but its reference at {reference.source} is a bare number"
            return f"{fault}; give the metric or the reference a unit, as in `unit: {unit}`"
        if self.expected is None:
            units = " and ".join(dict.fromkeys(filter(None, [reference.unit, reference.tolerance_unit])))
            fault = f"its reference in {units} cannot be converted to {unit or 'a bare number'}"
            return f"{fault}; correct {reference.source}, or the metric's `unit`"
        distance = "" if self.change is None else f"{abs(self.change):.1%} "
        side = "above" if self.median > self.expected else "below"
        return (
            f"the median of {quantity(self.median, unit)} is {distance}{side} the reference of "
            f"{quantity(self.expected, unit)} (tolerance {self.tolerance})"
        )


class _Lookup:
    """A table may hold a reference for each of 100,000 points, so they are found by key."""

    def __init__(self, references: Sequence[Reference]) -> None:
        self._references = references
        self._names = {tuple(name for name, _ in each.labels) for each in references}
        self._positions: dict[tuple[str, str, Labels], list[int]] = defaultdict(list)
        for position, each in enumerate(references):
            self._positions[each.benchmark, each.metric, plain(each.labels)].append(position)

    def matching(self, series: Series) -> list[Reference]:
        """The most specific comes last; of two that are equally so, the one that was given later."""
        labels = dict(plain(series.labels))
        keys = [tuple((name, labels[name]) for name in names) for names in self._names if labels.keys() >= set(names)]
        positions = [
            position
            for benchmark in ("", series.benchmark)
            for key in keys
            for position in self._positions.get((benchmark, series.metric.name, key), ())
        ]
        found = [self._references[position] for position in sorted(positions)]
        return sorted(found, key=lambda each: len(each.labels) + bool(each.benchmark) + bool(each.nodes))


def plain(labels: Labels) -> Labels:
    """Programs that edit tables write 12 as 12.0, or the reverse."""
    return tuple((name, re.sub(r"^(-?\d+)\.0$", r"\1", value)) for name, value in labels)


def check_references(
    collected: RunResults, all_series: Sequence[Series]
) -> tuple[list[ReferenceCheck], list[Reference]]:
    """The checks, the worst first, and the references that match nothing although their benchmark has values."""
    if not collected.references:
        return [], []
    lookup, on_each_node = _Lookup(collected.references), collected.on_each_node
    checks, matched = [], set()
    for series in all_series:
        candidates = lookup.matching(series)
        for node, samples in _by_node(series, series.benchmark in on_each_node).items() if candidates else ():
            own = [each for each in candidates if not each.nodes or node in _nodes(each.nodes)]
            matched.update(own)
            if own := [each for each in own if series.metric.is_primary or not each.is_from_summary]:
                value, expected = median(value for _, value in samples), _expected(own[-1], series.metric)
                checks.append(ReferenceCheck(series, own[-1], node, samples[0][0], value, *expected))
    checks.sort(key=lambda each: (not each.is_missed, -(math.inf if each.change is None else abs(each.change))))
    ran = {name for series in all_series if series.values for name in ("", series.benchmark)}
    idle = [each for each in collected.references if each.benchmark in ran and each not in matched]
    return checks, idle


@cache
def _nodes(hostlist: str) -> frozenset[str]:
    return frozenset(expand(hostlist))


def _by_node(series: Series, each_node: bool) -> dict[str, list[tuple[Measurement, float]]]:
    samples = defaultdict(list)
    for source, value in series.samples():
        samples[source.node if each_node else ""].append((source, value))
    return samples


def _expected(reference: Reference, metric: Metric) -> tuple[float | None, float]:
    """Its value and its tolerance, in the metric's unit."""
    if metric.unit_may_change and not reference.unit:
        return None, 0
    try:
        value = convert(reference.value, unit := reference.unit or metric.unit, metric.unit)
        if reference.tolerance_unit is None:
            return value, reference.tolerance * abs(value)
        return value, convert(reference.tolerance, reference.tolerance_unit or unit, metric.unit)
    except ValueError:
        return None, 0


def references_verdict(checks: Sequence[ReferenceCheck], idle: Sequence[Check]) -> Iterator[str]:
    total = counted(len(checks), "reference check")
    if missed := [each for each in checks if each.is_missed]:
        worst = missed[0]
        where = f"{worst.series.point} on {worst.node}" if worst.node else worst.series.point
        such = ":" if len(missed) == 1 else ", such as"
        yield f"{len(missed):,} of {total} missed{such} {worst.series.metric.name} in {where}, where {worst.text}."
    elif checks:
        yield f"{total} passed."
    if idle:
        yield f"{counted(len(idle), 'reference')} tested nothing{':' if len(idle) == 1 else ', such as'} {idle[0].why}."


def reference_warnings(checks: Sequence[ReferenceCheck]) -> Iterator[str]:
    if better := sum(each.verdict == "better" for each in checks):
        yield f"in {counted(better, 'check')} the median beats its reference by over the tolerance; is it out of date?"
