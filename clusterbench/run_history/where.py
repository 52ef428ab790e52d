"""Choosing runs and series, as `history --where` does."""

from collections.abc import Iterable, Mapping, Sequence

from clusterbench.config.sweep.selection import matches, patterns_by_name
from clusterbench.errors import UsageError, suggestion
from clusterbench.report.formats.csv_files import rename_on_clash
from clusterbench.run_history.runs import SeriesName, Timeline


class Where:
    """Labels choose runs, and all other names series. Each is named as its column in history.csv is."""

    def __init__(self, conditions: Sequence[str], timeline: Timeline) -> None:
        self.text = " ".join(f"--where {condition}" for condition in conditions)
        of_series = {name: None for subject in timeline.subjects for name in _fields(subject)}
        labels = sorted({name for run in timeline.runs for name in run.labels})
        of_runs = dict(zip(rename_on_clash(of_series, labels, "_label"), labels, strict=True))
        patterns = patterns_by_name(conditions)
        for name in patterns:
            if name not in of_series and name not in of_runs:
                remedy = suggestion(name, [*of_runs, *of_series])
                raise UsageError(f"--where: these runs have no label or parameter '{name}'; {remedy}")
        self._of_series = {name: own for name, own in patterns.items() if name in of_series}
        self._of_runs = {of_runs[name]: own for name, own in patterns.items() if name in of_runs}

    def has_run(self, labels: Mapping[str, str]) -> bool:
        """A label that it lacks counts as empty."""
        return all(matches(labels.get(name, ""), own) for name, own in self._of_runs.items())

    def has_series(self, subject: SeriesName) -> bool:
        fields = _fields(subject)
        return all(name in fields and matches(fields[name], own) for name, own in self._of_series.items())

    def require(self, chosen: Iterable[object], noun: str) -> None:
        if not any(chosen) and (self._of_runs if noun == "run" else self._of_series):
            raise UsageError(f"{self.text}: matches no {noun}; without it, --output lists them all in history.csv")


def _fields(subject: SeriesName) -> dict[str, str]:
    return dict(subject.parameters + subject.row, benchmark=subject.benchmark, metric=subject.metric.name)
