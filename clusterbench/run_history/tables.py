"""history.csv and steps.csv."""

import math
from collections.abc import Sequence
from functools import cache

from clusterbench.report.formats.csv_files import LabelColumns, Rows, rename_on_clash
from clusterbench.run_history.causes import also_changed, bisect_command
from clusterbench.run_history.findings import History


class _Columns:
    """Both files say first which series and which run a row is about."""

    def __init__(self, history: History) -> None:
        self.of_series = LabelColumns.of([trend.series for trend in history.trends])
        self._labels = list({name: None for run in history.runs for name in run.labels})
        self.of_runs = [[run.time, *(run.labels.get(name, "") for name in self._labels)] for run in history.runs]

    def header(self, *ours: str) -> Sequence[str]:
        names = self.of_series.names
        labels = list(rename_on_clash(["benchmark", "metric", *names], self._labels, "_label"))
        started, *rest = rename_on_clash([*names, *labels], ["started", *ours])
        return ["benchmark", *names, "metric", started, *labels, *rest]


def history_rows(history: History) -> Rows:
    columns = _Columns(history)
    yield columns.header("median", "low", "high", "unit", "samples", "ratio", "carried_ratio")
    for trend in history.trends:
        series, unit = columns.of_series.series_cells(trend.series), trend.series.metric.unit
        track, signal = trend.track, trend.signal
        carried = (
            dict(zip(signal.runs.tolist(), signal.values.tolist(), strict=True)) if signal.basis == "pairs" else {}
        )
        rows = zip(track.runs.tolist(), track.figures.tolist(), track.pairings, strict=True)
        for run, (*figures, samples), pairing in rows:
            ratio = pairing.ratio if pairing and math.isfinite(pairing.ratio) else None
            yield [*series, *columns.of_runs[run], *figures, unit, int(samples), ratio, carried.get(run)]


def step_rows(history: History) -> Rows:
    columns, runs = _Columns(history), history.runs
    yield columns.header(
        *("change", "verdict", "kind", "state", "level_before", "level_after", "unit", "can_gate"),
        *("last_before", "first_after", "also_changed", "bisect", "basis"),
    )

    @cache
    def others(before: int, after: int) -> str:
        return "; ".join(f"{what}: {old} -> {new}" for what, old, new in also_changed(runs[before], runs[after]))

    for shift in history.shifts:
        signal, sides = shift.signal, (shift.last_run_before, shift.first_run_after)
        yield [
            *columns.of_series.series_cells(shift.series),
            *columns.of_runs[shift.first_run],
            *(shift.change if math.isfinite(shift.change) else None, shift.verdict, shift.kind, shift.state),
            *(shift.before, shift.after, signal.unit, "yes" if signal.gates else "no"),
            *(runs[side].time for side in sides),
            *(others(*sides), bisect_command(shift, runs), signal.basis),
        ]
