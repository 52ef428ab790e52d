"""A metric without a `unit` may be printed in `us` here and in `ms` there. This gives all of its values one unit."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from clusterbench.config.units import convert, kind_of
from clusterbench.run_results.metrics.output import MetricReader, Warnings
from clusterbench.run_results.model import Labels, Measurement, Value, brief, label


def to_common_units(measurements: list[Measurement], readers: Sequence[MetricReader], warnings: Warnings) -> None:
    """Changes the list in place. Of each kind of unit, the one that was printed most often is taken."""
    declared = {metric: reader.metric.unit for reader in readers for metric in reader.as_printed.values()}
    if not (names := {metric.name for metric in declared}):
        return
    units: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)  # by benchmark, metric and kind
    kinds: dict[tuple[str, str, Labels], Counter[str]] = defaultdict(Counter)  # by benchmark, metric and row
    for each in measurements:
        for metric, _, row, _ in each.values:
            if metric.name in names:
                units[each.benchmark, metric.name, kind_of(metric.unit)][metric.unit] += 1
                kinds[each.benchmark, metric.name, row][kind_of(metric.unit)] += 1

    def converted(benchmark: str, value: Value) -> Value:
        metric = value.metric
        seen = kinds[benchmark, metric.name, value.row]
        printed = units[benchmark, metric.name, max(seen, key=lambda kind: (bool(kind), seen[kind]))]
        unit = printed.most_common(1)[0][0]
        number, rounding = (convert(each, metric.unit, unit) for each in (value.value, value.rounding))
        if len(printed) > 1:
            warnings[
                f"metric {metric.name}: it is printed in {' and '.join(printed)}, and all were converted to {unit}, "
                "also for limits and formulas; choose with `unit`"
            ] = None
        elif len(seen) == 1:
            unit = declared.get(metric) or unit  # a unit that we do not know is the user's word for the printed one
        return Value(metric if unit == metric.unit else replace(metric, unit=unit), number, value.row, rounding)

    for position, each in enumerate(measurements):
        values, misses = [], [each.reason] if each.reason else []
        for value in each.values:
            try:
                values.append(converted(each.benchmark, value) if value.metric.name in names else value)
            except ValueError as error:
                misses.append(f"{label(value.metric.name, value.row)}: {error}, which others are in; set `unit`")
        if each.values:
            status = "no_metric" if misses else each.status
            measurements[position] = replace(each, values=tuple(values), status=status, reason=brief(misses))
