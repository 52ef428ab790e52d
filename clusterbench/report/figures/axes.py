"""Axes that suit their values."""

import math
from collections.abc import Collection, Sequence
from statistics import median

from clusterbench.report.charts import Axis
from clusterbench.run_results.model import Metric
from clusterbench.wording import readable_unit


def suits_log(values: Collection[float]) -> bool:
    """Whether the values span a wide range and crowd at its low end."""
    low, high = min(values), max(values)
    return low > 0 and high / low >= 8 and median(values) < low + 0.35 * (high - low)


def swept_axis(title: str, values: Collection[float]) -> Axis:
    """It has ticks at the values, if they are few enough."""
    log = suits_log(values)
    return Axis(title, "log" if log else "number", ticks=sorted(values) if len(values) <= (32 if log else 10) else ())


def as_numbers(spellings: Sequence[str]) -> dict[str, float] | None:
    """None unless each spells a number of its own."""
    try:
        values = {spelling: float(spelling) for spelling in spellings}
    except ValueError:
        return None
    return values if len(set(values.values())) == len(values) and all(map(math.isfinite, values.values())) else None


def ends(metric: Metric) -> tuple[str, str]:
    return {"higher": ("worse", "better"), "lower": ("better", "worse"), None: ("", "")}[metric.better]


def metric_axis(metric: Metric, values: Sequence[float]) -> tuple[Axis, float]:
    """The axis, in a readable unit, and what to divide the values by."""
    low, high = min(values), max(values)
    log = low > 0 and high / low >= 30 and suits_log(values)
    divisor, unit = readable_unit(max(low, high, key=abs), metric.unit)
    title = f"{metric.name} ({unit})" if unit else metric.name
    # From zero, so that noise does not look like a trend.
    return Axis(title, "log" if log else "number", from_zero=not log and len(values) > 1, ends=ends(metric)), divisor
