"""Every point that was planned, with what became of it: one without a value must not look like a success."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from clusterbench.analysis.failures import STATUS_WORDS
from clusterbench.run_results.model import Measurement
from clusterbench.stats.series import PointKey, Series, point_key
from clusterbench.stats.summaries import Summary, summarise

STATUS_LABELS = {"failed": "failed", "timeout": "timed out", "no_metric": "no metric", "missing": "missing"}


class Points:
    def __init__(self, measurements: Iterable[Measurement], summaries: Sequence[Summary]) -> None:
        self.lost: dict[PointKey, list[Measurement]] = defaultdict(list)  # neither ok nor invalid
        self._invalid = set()
        for each in measurements:
            if each.status == "invalid":
                self._invalid.add(point_key(each))
            elif each.status != "ok":
                self.lost[point_key(each)].append(each)
        self._summaries = summaries

    @cached_property
    def by_metric(self) -> list[list[Summary]]:
        """The summaries of each benchmark and metric, and then an empty one for each point that has no such value."""
        groups: dict[tuple[str, str], list[Summary]] = defaultdict(list)
        troubled: dict[str, dict[PointKey, Series]] = defaultdict(dict)
        for summary in self._summaries:
            series = summary.series
            if series.values:
                groups[series.benchmark, series.metric.name].append(summary)
            if (self.lost or self._invalid) and ((key := point_key(series)) in self.lost or key in self._invalid):
                troubled[series.benchmark][key] = series
        for (benchmark, _), group in groups.items():
            if troubled[benchmark]:
                measured = {point_key(each.series) for each in group}
                group += [
                    summarise(replace(series, row=(), metric=group[0].series.metric, values=[], sources=[]))
                    for key, series in troubled[benchmark].items()
                    if key not in measured
                ]
        with_values = {benchmark for benchmark, _ in groups}
        without = [list(map(summarise, own.values())) for name, own in troubled.items() if name not in with_values]
        return [*groups.values(), *without]

    def is_invalid(self, series: Series) -> bool:
        return not series.values and point_key(series) in self._invalid and not self.losses(series)

    def losses(self, series: Series) -> Sequence[Measurement]:
        return self.lost.get(point_key(series), ())

    def status(self, series: Series) -> str:
        """Empty if nothing of the point was lost."""
        status = status_label(self.losses(series))
        return "incomplete" if series.values and status not in ("", "no metric") else status

    def shortfall(self, series: Series) -> str:
        """As in `2 failed, 1 missing: exit status 1`."""
        losses = self.losses(series)
        tally = Counter(each.status for each in losses)
        counts = ", ".join(f"{count:,} {STATUS_WORDS[status]}" for status, count in tally.items())
        return f"{counts}: {losses[0].reason}" if losses and losses[0].reason else counts


def status_label(losses: Sequence[Measurement]) -> str:
    """The commonest way in which they were lost."""
    return STATUS_LABELS[Counter(each.status for each in losses).most_common(1)[0][0]] if losses else ""
