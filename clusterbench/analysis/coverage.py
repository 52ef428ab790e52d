"""Why a run lacks a series that an earlier one had: it has failed to measure it, or no longer asks for it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from clusterbench.run_results.model import Labels, RunResults
from clusterbench.stats.series import Series, identity

Absence = Literal["gap", "dropped", "not chosen"]


class Coverage:
    """Of the later run. `searched` gives the parameters that each benchmark's question chooses by itself."""

    def __init__(self, run: RunResults, series: Iterable[Series], searched: Mapping[str, tuple[str, ...]]) -> None:
        self._run, self._measured = run, {_key(each) for each in series if each.values}
        self._is_whole: dict[tuple[str, Labels], bool] = {}  # by point: whether all of its measurements have passed
        for each in run.measurements:
            point = each.benchmark, identity(each.parameters, searched[each.benchmark])
            self._is_whole[point] = self._is_whole.get(point, True) and each.status == "ok"

    def absence(self, series: Series, earlier: RunResults, name_then: str = "") -> Absence | None:
        """None if the run has it. `name_then` is for a benchmark that has been renamed."""
        if _key(series) in self._measured:
            return None
        if (is_whole := self._is_whole.get((series.benchmark, series.point_identity))) is None:
            return "not chosen" if self._run.chosen else "dropped"
        then, now = earlier.keys_of(name_then or series.benchmark), self._run.keys_of(series.benchmark)
        name = series.metric.name
        if is_whole:  # the program no longer prints it, which the user may have meant
            return "gap" if _source(then, name) == _source(now, name) else "dropped"
        return "gap" if _source(now, name)[0] or not _source(then, name)[0] else "dropped"


def _key(series: Series) -> tuple[str, Labels, Labels, str]:
    return series.benchmark, series.point_identity, series.row, series.metric.name


def _source(keys: Mapping[str, Any], metric: str) -> tuple[object, object]:
    """Where the config reads the metric, and from which command."""
    rule = (keys.get("metrics") or {}).get(metric)
    where = rule.get("regex") or rule.get("json") or rule.get("formula") if isinstance(rule, Mapping) else rule
    return where or keys.get("reader") or rule is not None, keys.get("command")
