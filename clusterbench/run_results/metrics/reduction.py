"""Making one number of the many that a metric may have in one output."""

import math
import statistics
from array import array
from collections.abc import Callable, Sequence

from clusterbench.config.units import convert
from clusterbench.run_results.metrics.numbers import Printed, Quantity
from clusterbench.wording import counted

REDUCTIONS: dict[str, Callable[[Sequence[float]], float]] = {
    "min": min,
    "max": max,
    "sum": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
}


class Reduction:
    """`skip` and `reduce` for one row. Of each of perhaps millions of matches, it keeps at most a float."""

    def __init__(self, how: str, skip: int, read: Callable[[Printed], Quantity], unit: str | None) -> None:
        """Without a `unit`, all numbers are converted to that of the first."""
        self._how, self._read = how, read
        self._unit, self._has_own_unit = unit, unit is not None
        self._skip, self.count = skip, -skip  # of the matches that are not skipped
        self._numbers = array("d")
        self._chosen: Printed | ValueError | None = None
        self._error, self._rounding = "", 0.0

    def add(self, printed: Printed | ValueError) -> None:
        self.count += 1
        if self.count < 1 or self._error:
            return
        if self._how not in ("first", "last"):
            self._take(printed)
        elif self._how == "last" or self.count == 1:
            self._chosen = printed

    def result(self) -> tuple[float, str, float]:
        """The number, its unit and its rounding. Raises ValueError or OverflowError."""
        if self.count < 1:
            raise ValueError(f"skip leaves none of its {counted(self.count + self._skip, 'value')}")
        if self._chosen:
            self._take(self._chosen)
        if self._error:
            raise ValueError(self._error)
        numbers = self._numbers
        number = numbers[0] if len(numbers) == 1 else _reduced(numbers, self._how)
        return number, self._unit or "", self._rounding * (len(numbers) if self._how == "sum" else 1)

    def _take(self, printed: Printed | ValueError) -> None:
        if isinstance(printed, ValueError):
            self._error = str(printed)
            return
        try:
            quantity = self._read(printed)
            unit = self._unit = quantity.unit if self._unit is None else self._unit
            source = quantity.unit or (unit if self._has_own_unit else "")  # a bare number is in the metric's unit
            self._numbers.append(convert(quantity.number, source, unit))
            if rounding := convert(quantity.rounding, source, unit):  # the finest, since some drop their last zeros
                self._rounding = min(rounding, self._rounding or rounding)
        except (ValueError, OverflowError) as error:
            self._error = str(error)


def _reduced(numbers: Sequence[float], how: str) -> float:
    if how in REDUCTIONS:
        return REDUCTIONS[how](numbers)
    # A percentile, between the two nearest values, as numpy takes it.
    ordered, position = sorted(numbers), float(how[1:]) / 100 * (len(numbers) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)
